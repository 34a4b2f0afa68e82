// Functions and data that the module's own assembly defines, with references both ways.
#include <stdint.h>
#include <string.h>
#include <unwind.h>

#define CHECK(condition) \
    if (!(condition)) return __LINE__

#if defined(__x86_64__)
#define CALL_AND_ADD_ONE                                                              \
    "push %rbx\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset %rbx, 0\n call from_c\n" \
    "inc %rax\n pop %rbx\n .cfi_def_cfa_offset 8\n ret\n"
#elif defined(__aarch64__)
#define CALL_AND_ADD_ONE                                                                        \
    "str lr, [sp, #-16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x30, -16\n bl from_c\n" \
    "add x0, x0, 1\n ldr lr, [sp], #16\n .cfi_def_cfa_offset 0\n .cfi_restore lr\n ret\n"
#else
#define CALL_AND_ADD_ONE                                                                              \
    "addi sp, sp, -16\n .cfi_def_cfa_offset 16\n sd ra, 8(sp)\n .cfi_offset ra, -8\n call from_c\n" \
    "addi a0, a0, 1\n ld ra, 8(sp)\n addi sp, sp, 16\n .cfi_def_cfa_offset 0\n ret\n"
#endif

__asm__(".macro function name\n .globl \\name\n .type \\name, @function\n .p2align 2\n \\name: .cfi_startproc\n .endm\n"
        ".text\n function from_assembly\n" CALL_AND_ADD_ONE ".cfi_endproc\n .size from_assembly, . - from_assembly\n"
        ".section .rodata\n .balign 8\n"
        ".hidden squares, length, distance\n .globl squares, length, distance\n squares: .set n, 0\n .rept 4\n .quad n * n\n .set n, n + 1\n .endr\n"
        "length: .long 2f - 1f\n 1: .ascii \"tab\\t\", \"\\101\\x42\"\n 2:\n"
        ".data\n .p2align 3\n .globl pointers\n .hidden pointers\n"
        "pointers: .quad counter + 8, 1b\n distance: .long squares - .\n"
        ".section .tdata, \"awT\", @progbits\n .globl in_thread\n .p2align 2\n in_thread: .long 33\n"
        ".globl other_name\n .set other_name, from_c\n .text");

long from_assembly(long);
long other_name(long);
extern const long squares[4];
extern const int length, distance;
extern void *const pointers[2];
extern __thread int in_thread;
long counter[2];
static int frames;

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *unused) {
    frames++;
    return _URC_NO_REASON;
}

__attribute__((noinline)) long from_c(long x) {
    frames = 0;
    _Unwind_Backtrace(count_frame, 0);
    return 2 * x;
}

int main(void) {
    CHECK(other_name(4) == 8);
    int direct = frames;
    CHECK(from_assembly(20) == 41 && frames == direct + 1);
    CHECK(squares[3] == 9 && length == 6 && in_thread == 33);
    CHECK(pointers[0] == &counter[1] && memcmp(pointers[1], "tab\tAB", 6) == 0);
    CHECK((uintptr_t)&distance + distance == (uintptr_t)squares);
    return 0;
}
