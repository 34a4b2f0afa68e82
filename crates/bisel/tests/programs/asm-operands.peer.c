// Holds values across a call in the registers that the callee must preserve.

#if defined(__x86_64__)
#define FIRST "rbx"
#define LAST "r15"
#elif defined(__aarch64__)
#define FIRST "x19"
#define LAST "x28"
#define FLOAT "d8"
#define KIND "w"
#else
#define FIRST "s1"
#define LAST "s11"
#define FLOAT "fs11"
#define KIND "f"
#endif

int keeps_registers(void (*action)(void)) {
    register long first __asm__(FIRST) = 11;
    register long last __asm__(LAST) = 12;
    __asm__ volatile("" : "+r"(first), "+r"(last));
#ifdef FLOAT
    register double real __asm__(FLOAT) = 1.5;
    __asm__ volatile("" : "+" KIND(real));
    action();
    __asm__ volatile("" : "+" KIND(real));
    if (real != 1.5) return 0;
#else
    action();
#endif
    __asm__ volatile("" : "+r"(first), "+r"(last));
    return first == 11 && last == 12;
}
