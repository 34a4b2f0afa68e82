// targets: aarch64
// The constraints, modifiers and instructions that AArch64's inline assembly commonly has.
#include <stdint.h>
#include <unistd.h>

#define CHECK(condition) \
    if (!(condition)) return __LINE__

#ifdef __aarch64__
typedef int Vector __attribute__((vector_size(16)));

long exported = 9;

__attribute__((naked)) static long naked_sum(long a, long b) { __asm__("add x0, x0, x1\n ret"); }

int main(void) {
    volatile int one = 1;
    int word = 5, old, status, is_less;
    long wide, pair[2];
    void *thread;
    Vector vector = {1, 2, 3, 4}, copy;
    register long number __asm__("x8") = 172;
    register long process __asm__("x0");
    __asm__ volatile("svc #0" : "=r"(process) : "r"(number) : "memory");
    wide = process;
    CHECK(wide == getpid());
    __asm__ volatile("1: ldaxr %w0, %2\n add %w0, %w0, %w3\n stlxr %w1, %w0, %2\n cbnz %w1, 1b\n dmb ish\n isb"
                     : "=&r"(old), "=&r"(status), "+Q"(word)
                     : "Ir"(3));
    CHECK(old == 8 && word == 8);
    __asm__("cmp %w1, %w2" : "=@cclt"(is_less) : "r"(one), "rI"(2));
    CHECK(is_less == 1);
    __asm__("mrs %0, tpidr_el0" : "=r"(thread));
    CHECK(thread == __builtin_thread_pointer());
    __asm__("stp %x1, %x2, [%3]" : "=m"(pair) : "rZ"(0L), "rZ"(7L), "r"(pair));
    CHECK(pair[0] == 0 && pair[1] == 7);
    __asm__("and %w0, %w1, %2" : "=r"(old) : "r"(-one), "K"(0xffff0000));
    CHECK(old == -65536);
    __asm__("ldr %0, =0x123400005678" : "=r"(wide));
    CHECK(wide == 0x123400005678);
    __asm__("adrp %0, :got:%1\n ldr %0, [%0, :got_lo12:%1]\n ldr %0, [%0]" : "=r"(wide) : "S"(&exported));
    CHECK(wide == 9);
    __asm__("mov %0.16b, %1.16b" : "=w"(copy) : "w"(vector));
    CHECK(copy[0] == 1 && copy[3] == 4);
    CHECK(naked_sum(3, 4) == 7);
    return 0;
}
#endif
