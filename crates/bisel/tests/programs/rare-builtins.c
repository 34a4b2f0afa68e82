// Checks the intrinsics that take floats apart, and those that read the machine's state.
// It needs an executable, whose thread-local variables are next to the thread pointer.
#include <math.h>
#include <stdint.h>

static volatile double numbers[] = {-12, 0x1p-1070, 0, INFINITY};
static _Thread_local int mine;

#ifdef __x86_64__
register uintptr_t stack __asm__("rsp");
#else
register uintptr_t stack __asm__("sp");
#endif

int main(void) {
    int exponent;
    double whole;
    if (__builtin_frexp(numbers[0], &exponent) != -0.75 || exponent != 4) return 1;
    if (__builtin_frexp(numbers[1], &exponent) != 0.5 || exponent != -1069) return 2;
    if (__builtin_frexpf((float)numbers[2], &exponent) != 0 || exponent != 0) return 3;
    if (__builtin_frexpl(numbers[1], &exponent) != 0.5 || exponent != -1069) return 4;
    if (__builtin_frexp(numbers[3], &exponent) != INFINITY) return 5;
    if (__builtin_modf(numbers[0] / 8, &whole) != -0.5 || whole != -1) return 6;
    if (!signbit(__builtin_modf(-numbers[3], &whole)) || whole != -INFINITY) return 7;

    __builtin_unwind_init();
    if ((uintptr_t)&exponent - stack > 4096) return 8;
    if ((uintptr_t)&mine - (uintptr_t)__builtin_thread_pointer() + 4096 > 8192) return 9;
    uint64_t before = __builtin_readcyclecounter();
    for (long spins = 0; __builtin_readcyclecounter() == before; spins++)
        if (spins > 100000000) return 10;
    return 0;
}
