/* Debian's compiler-rt for wasm32 has a stack protector, which its wasi-libc lacks. */
__attribute__((weak)) unsigned long __stack_chk_guard = 0x2f6b91d3;
__attribute__((weak)) void __stack_chk_fail(void) { __builtin_trap(); }
