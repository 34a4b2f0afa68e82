// Inline assembly that means the same on every target: operands of all types without instructions,
// and each kind of constraint with a few.
#include <stdint.h>
#include <string.h>

#define CHECK(condition) \
    if (!(condition)) return __LINE__ % 250 + 1

#if defined(__x86_64__)
#define ADD(to, a, b) "mov " a ", " to "\n add " b ", " to "\n"
#define ADD_NUMBER(to, k) "add " k ", " to "\n"
#define LOAD(to, memory) "mov " memory ", " to "\n"
#define STORE(from, memory) "mov " from ", " memory "\n"
#define IF_ZERO(a, label) "test " a ", " a "\n jz " label "\n"
#define JUMP "jmp "
#define ADDRESS(to, label) "lea " label "(%%rip), " to "\n"
#define FLOAT "x"
#define DOUBLE(a) "addsd %" a ", %" a
#define SAVED "rbx", "r12", "r13", "r14", "r15"
#define TRASH "xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d; xor %%r14d, %%r14d; xor %%r15d, %%r15d"
#define SCRATCH "r11"
#elif defined(__aarch64__)
#define ADD(to, a, b) "add " to ", " a ", " b "\n"
#define ADD_NUMBER(to, k) "add " to ", " to ", " k "\n"
#define LOAD(to, memory) "ldr " to ", " memory "\n"
#define STORE(from, memory) "str " from ", " memory "\n"
#define IF_ZERO(a, label) "cbz " a ", " label "\n"
#define JUMP "b "
#define ADDRESS(to, label) "adrp " to ", " label "\n add " to ", " to ", :lo12:" label "\n"
#define FLOAT "w"
#define DOUBLE(a) "fadd %d" a ", %d" a ", %d" a
#define SAVED "x19", "x20", "x21", "x28", "x30", "v8", "v15"
#define TRASH "mov x19, 0; mov x20, 0; mov x21, 0; mov x28, 0; mov lr, 0; fmov d8, xzr; fmov d15, xzr"
#define SCRATCH "x16"
#else
#define ADD(to, a, b) "add " to ", " a ", " b "\n"
#define ADD_NUMBER(to, k) "addi " to ", " to ", " k "\n"
#define LOAD(to, memory) "ld " to ", " memory "\n"
#define STORE(from, memory) "sd " from ", " memory "\n"
#define IF_ZERO(a, label) "beqz " a ", " label "\n"
#define JUMP "j "
#define ADDRESS(to, label) "lla " to ", " label "\n"
#define FLOAT "f"
#define DOUBLE(a) "fadd.d %" a ", %" a ", %" a
#define SAVED "s1", "s2", "s3", "s11", "ra", "fs0", "fs11"
#define TRASH "li s1, 0; li s2, 0; li s3, 0; li s11, 0; li ra, 0; fmv.d.x fs0, zero; fmv.d.x fs11, zero"
#define SCRATCH "t6"
#endif

// As tracing probes do.
#define ONCE                                                                                      \
    ".ifndef _.probe.base\n .pushsection .probe.base, \"aG\", \"progbits\", .probe.base, comdat\n" \
    ".weak _.probe.base\n .hidden _.probe.base\n _.probe.base: .byte 7\n .popsection\n .endif\n"

typedef int Vector __attribute__((vector_size(16)));
typedef struct { long words[5]; } Large;

// Calls `action` with values in the registers that it must preserve, and says whether they are kept.
int keeps_registers(void (*action)(void));

static long global = 40;

static int without_instructions(void) {
    char narrow = 3;
    float single = 1.5F;
    double real = 2.5;
    __int128 wide = (__int128)7 << 70;
    Vector vector = {1, 2, 3, 4};
    Large large = {{1, 2, 3, 4, 5}};
    long double longest = 4.5L;
    long copy;
    __asm__ volatile("" ::: "memory");
    __asm__ volatile("" : "+r"(narrow), "+g"(single), "+" FLOAT(real), "+m"(large), "+m"(longest));
    __asm__ volatile("/* %0 */" : "+r,r"(real), "+m,r"(wide) : "m,m"(vector), "r,m"(&large));
    __asm__ volatile("" : : "g"(wide), "g"(large), "X"(longest), "i"(5));
    __asm__("" : "=r"(copy) : "0"(global));
    CHECK(narrow == 3 && single == 1.5F && real == 2.5 && wide >> 70 == 7 && copy == 40);
    CHECK(vector[3] == 4 && large.words[4] == 5 && longest == 4.5L);
    return 0;
}

static int constraints(long one, long two) {
    long sum;
    long tied = 10;
    long slot = 0;
    double real = 1.25;
    __asm__(ADD("%0", "%1", "%2") ADD("%0", "%0", "%1") : "=&r"(sum) : "r"(one), "r"(two));
    CHECK(sum == 4 && one == 1 && two == 2);
    __asm__(ADD_NUMBER("%0", "%1") ADD_NUMBER("%0", "%2") : "+r"(tied) : "i"(5), "n"(2 * 8));
    CHECK(tied == 31);
    __asm__(ADD_NUMBER("%0", "%2") : "=r"(sum) : "0"(tied), "i"(1));
    CHECK(sum == 32 && tied == 31);
    __asm__(LOAD("%0", "%2") STORE("%0", "%1") : "=&r"(sum), "=m"(slot) : "m"(global));
    CHECK(sum == 40 && slot == 40);
    Large large = {{1, 2, 3, 4, 5}};
    __asm__(STORE("%1", "%0") : "+g"(large) : "r"(two));
    CHECK(large.words[0] == 2 && large.words[4] == 5);
    __asm__(DOUBLE("0") : "+" FLOAT(real));
    CHECK(real == 2.5);
    register long fixed __asm__(SCRATCH) = two;
    __asm__(ADD("%0", "%0", "%1") : "+r"(fixed) : "r"(one));
    CHECK(fixed == 3);
    return 0;
}

// The loop's variables want the registers that the assembly needs.
static long crowded(long count) {
    long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10, k = 11, total = 0;
    volatile char dynamic[count];
    dynamic[0] = 0;
    for (long round = 0; round < count; round++) {
        __asm__(ADD("%0", "%0", "%1") ADD("%2", "%2", "%3") ADD("%4", "%4", "%5") ADD("%6", "%6", "%7") ADD("%8", "%8", "%9")
                    ADD("%10", "%10", "%11")
                : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j), "+r"(k)
                : "r"(round));
        __asm__ volatile(TRASH ::: SAVED);
        total += a + c + e + g + i + k;
    }
    return total + dynamic[0];
}

static void trash(void) { __asm__ volatile(TRASH ::: SAVED); }

static long jumps(long first, long second) {
    long result = 5;
    __asm__ goto(ADD_NUMBER("%0", "%3") IF_ZERO("%1", "%l[one]") IF_ZERO("%2", "%l[other]")
                 : "+&r"(result)
                 : "r"(first), "r"(second), "i"(1)
                 : "cc"
                 : one, other);
    return result;
one:
    return result + 10;
other:
    return result + 20;
}

static int labels_and_sections(void) {
    long count = 0;
    const char *text;
    uintptr_t aligned;
    __asm__(JUMP "2f\n 1:" ADD_NUMBER("%0", "%1") JUMP "skip%=\n 2:\n .rept 3\n" ADD_NUMBER("%0", "%1") ".endr\n" JUMP "1b\n skip%=:"
            : "+r"(count)
            : "i"(2));
    CHECK(count == 8);
    __asm__(".pushsection .rodata\n .Ltext%=: .asciz \"a;b#c\"\n .popsection\n" ADDRESS("%0", ".Ltext%=") : "=r"(text));
    CHECK(strcmp(text, "a;b#c") == 0);
    __asm__ volatile(".p2align 6\n 1:" ADDRESS("%0", "1b") : "=r"(aligned));
    CHECK(aligned % 64 == 0);
    __asm__ volatile(ONCE);
    __asm__ volatile(ONCE ADDRESS("%0", "_.probe.base") : "=r"(text));
    CHECK(*text == 7);
    return 0;
}

int main(void) {
    volatile long one = 1;
    int failed = without_instructions();
    failed = failed ? failed : constraints(one, one + 1);
    failed = failed ? failed : labels_and_sections();
    if (failed) return failed;
    CHECK(crowded(one + 3) == 454);
    CHECK(keeps_registers(trash));
    CHECK(jumps(one, one) == 6 && jumps(one - 1, one) == 16 && jumps(one, one - 1) == 26);
    return 0;
}
