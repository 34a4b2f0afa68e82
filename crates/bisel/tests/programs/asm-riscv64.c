// targets: riscv64
// The constraints, modifiers and instructions that RISC-V's inline assembly commonly has.
#include <stdint.h>
#include <unistd.h>

#define CHECK(condition) \
    if (!(condition)) return __LINE__

#ifdef __riscv
long exported = 9;

__attribute__((naked)) static long naked_sum(long a, long b) { __asm__("add a0, a0, a1\n ret"); }

int main(void) {
    volatile int one = 1;
    int word = -5, old, status;
    long wide, mode;
    register long number __asm__("a7") = 172;
    register long process __asm__("a0");
    __asm__ volatile("ecall" : "=r"(process) : "r"(number) : "memory");
    wide = process;
    CHECK(wide == getpid());
    __asm__ volatile(".option push\n .option arch, +a\n"
                     "1: lr.w.aq %0, %2\n bne %0, %3, 2f\n sc.w.rl %1, %z4, %2\n bnez %1, 1b\n 2: fence rw, rw\n"
                     ".option pop"
                     : "=&r"(old), "=&r"(status), "+A"(word)
                     : "r"(-5 * one), "rJ"(0));
    CHECK(old == -5 && word == 0);
    __asm__("add%i2 %0, %1, %2\n add%i3 %0, %0, %3" : "=&r"(wide) : "r"(1L), "rI"(20), "rI"(5000));
    CHECK(wide == 5021);
    __asm__ volatile("fsrmi 1\n csrr %0, frm\n csrw frm, zero" : "=r"(mode));
    CHECK(mode == 1);
    __asm__("li %0, 0x8234567800000fff" : "=r"(wide));
    CHECK((uint64_t)wide == 0x8234567800000fff);
    __asm__("li %0, 0x7ffff800" : "=r"(wide));
    CHECK(wide == 0x7ffff800);
    __asm__("la %0, %1\n ld %0, (%0)" : "=r"(wide) : "S"(&exported));
    CHECK(wide == 9);
    __asm__(".insn r OP, 0, 0x20, %0, %1, %2" : "=r"(wide) : "r"(10L), "r"(3L));
    CHECK(wide == 7);
    __asm__("li %0, 1\n bnez %0, 1f\n .rept 3000\n addi %0, %0, 1\n .endr\n 1:" : "=r"(wide));
    CHECK(wide == 1);
    CHECK(naked_sum(3, 4) == 7);
    return 0;
}
#endif
