// targets: x86_64
// The constraints, modifiers and instructions that x86-64's inline assembly commonly has.
// It needs an executable, whose thread-local variables are next to the thread pointer.
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) \
    if (!(condition)) return __LINE__

typedef int Vector __attribute__((vector_size(16)));

static long table[2] = {5, 6};
static __thread long local_to_thread __attribute__((used)) = 77;

static long twice(long x) { return 2 * x; }

__attribute__((naked)) static long naked_sum(long a, long b) { __asm__("lea (%rdi,%rsi), %rax\n ret"); }

static int fixed_registers(uint64_t big) {
    unsigned a, b, c, d;
    long process;
    unsigned __int128 product;
    uint64_t quotient, remainder;
    char copy[8] = {0}, *to = copy;
    const char *from = "string";
    size_t count = 7;
    __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1), "c"(0));
    CHECK(d >> 26 & 1);
    __asm__ volatile("syscall" : "=a"(process) : "a"(39L) : "rcx", "r11", "memory");
    CHECK(process == getpid());
    __asm__("mulq %2" : "=A"(product) : "a"(big), "rm"(big));
    CHECK(product == (unsigned __int128)big * big);
    __asm__("divq %4" : "=a"(quotient), "=d"(remainder) : "0"(big), "1"(0UL), "rm"(10UL));
    CHECK(quotient == big / 10 && remainder == big % 10);
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    CHECK(strcmp(copy, "string") == 0 && to == copy + 7 && count == 0);
    __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
    CHECK(copy[0] == 's');
    return 0;
}

static int flags_and_memory(long one) {
    _Bool carry, zero;
    int swapped;
    long word = -1, expected = 0, high;
    __asm__("add %3, %0" : "+r"(word), "=@ccc"(carry), "=@ccz"(zero) : "r"(one));
    CHECK(word == 0 && carry && zero);
    __asm__ volatile("lock; cmpxchg %3, %1" : "=@cce"(swapped), "+m"(word), "+a"(expected) : "r"(9L));
    CHECK(swapped == 1 && word == 9);
    __asm__ volatile("lock btsq %2, %0" : "+m"(word), "=@ccnc"(carry) : "Jr"(40));
    CHECK(carry && word == (1L << 40) + 9);
    __asm__("mov %H1, %0\n add 8+%1, %0" : "=&r"(high) : "o"(table[0]), "m"(table));
    CHECK(high == 12);
    __asm__("incq %0" : "+g"(high));
    CHECK(high == 13);
    __asm__("mov local_to_thread@gottpoff(%%rip), %0\n mov %%fs:(%0), %0" : "=r"(high));
    CHECK(high == 77);
    return 0;
}

static int modifiers(void) {
    uint32_t bytes = 0x11223344;
    long result;
    __asm__("xchg %b0, %h0\n rol $16, %k0\n rolw $8, %w0" : "+Q"(bytes));
    CHECK(bytes == 0x44332211);
    __asm__("lea %c1(,%2,4), %0\n add $%n1, %0" : "=r"(result) : "i"(100), "r"(3L));
    CHECK(result == 12);
    __asm__("mov $21, %%edi\n call %P1" : "=a"(result) : "X"(twice) : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc");
    CHECK(result == 42);
    __asm__("{movq $1, %0|mov %0, 2}" : "=r"(result));
    CHECK(result == 1);
    __asm__(".intel_syntax noprefix\n lea rax, [rcx + rcx*2 + 1]\n .att_syntax" : "=a"(result) : "c"(5L));
    CHECK(result == 16);
    return 0;
}

static int floats(long double two) {
    long double root, scaled, sine, cosine;
    Vector vector = {1, 2, 3, 4}, copy;
    int rounded;
    __asm__("fsqrt" : "=t"(root) : "0"(two * 8));
    CHECK(root == 4);
    // More rounds than the stack has registers show that nothing is left on it.
    for (int round = 0; round < 10; round++) {
        __asm__("fscale" : "=t"(scaled) : "0"(root), "u"(two));
        __asm__("fistpl %0" : "=m"(rounded) : "t"(scaled) : "st");
        __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"(0.0L));
        CHECK(scaled == 16 && rounded == 16 && cosine == 1 && sine == 0);
    }
    __asm__("movaps %1, %0" : "=x"(copy) : "x"(vector));
    CHECK(copy[0] == 1 && copy[3] == 4);
    return 0;
}

int main(void) {
    volatile long one = 1;
    int failed = fixed_registers(one * 0xfedcba9876543211);
    failed = failed ? failed : flags_and_memory(one);
    failed = failed ? failed : modifiers();
    failed = failed ? failed : floats((long double)one + 1);
    CHECK(naked_sum(3, 4) == 7);
    return failed;
}
