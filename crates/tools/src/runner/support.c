/* Linked into each module for Node: the place for an image of memory, and what its libraries lack. */

__attribute__((visibility("default"))) _Alignas(4096) unsigned char runner_image[1 << 16];

/* Debian's compiler-rt is built with a stack protector. */
unsigned long __stack_chk_guard = 0x2f6b91d3;
void __stack_chk_fail(void) { __builtin_trap(); }

/* libatomic, for one thread. The compiler keeps these names for itself. */
typedef unsigned __int128 wide;
wide load(wide *at, int order) __asm__("__atomic_load_16");
void store(wide *at, wide value, int order) __asm__("__atomic_store_16");
_Bool swap(wide *at, wide *old, wide value, int order, int failure) __asm__("__atomic_compare_exchange_16");

wide load(wide *at, int order) { return *at; }
void store(wide *at, wide value, int order) { *at = value; }

_Bool swap(wide *at, wide *old, wide value, int order, int failure) {
    if (*at != *old) return *old = *at, 0;
    return *at = value, 1;
}

/* There is only one rounding mode. */
long double roundevenl(long double number) { return __builtin_rintl(number); }

/* wasi-libc's rounds twice. Here an inexact sum is first made odd, so that it is never a tie. */
float fmaf(float a, float b, float c) {
    double product = (double)a * b;
    union { double number; long long bits; } sum = {product + c};
    double part = sum.number - product, error = (product - (sum.number - part)) + (c - part);
    if ((error < 0 || error > 0) && !(sum.bits & 1)) sum.bits += (error > 0) == (sum.number > 0) ? 1 : -1;
    return (float)sum.number;
}
