/* What Debian's libraries for wasm32 lack. */

/* Its compiler-rt is built with a stack protector. */
__attribute__((weak)) unsigned long __stack_chk_guard = 0x2f6b91d3;
__attribute__((weak)) void __stack_chk_fail(void) { __builtin_trap(); }

/* There is only one rounding mode. */
__attribute__((weak)) long double roundevenl(long double number) { return __builtin_rintl(number); }
