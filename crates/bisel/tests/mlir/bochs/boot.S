// The ROM's start: from reset to long mode, and the ways into and out of a program.
//
// All of it stays in ring 0. There are no interrupt handlers, so any fault stops the machine.

        .set ROM, 0xf0000
        .set TABLES, 0x1000     // Three pages that map the first 2 MiB, until `boot` has its own.
        .set STACK, 0x80000

        .section .reset, "ax"
        .code16
        ljmp $ROM >> 4, $0

        .section .start, "ax"
start:  cli
        lgdtl %cs:descriptor - start
        movl $TABLES + 0x1003, TABLES
        movl $TABLES + 0x2003, TABLES + 0x1000
        movl $0x83, TABLES + 0x2000
        mov $TABLES, %eax
        mov %eax, %cr3
        mov $0x40620, %eax      // OSXSAVE, OSXMMEXCPT, OSFXSR, PAE
        mov %eax, %cr4
        mov $0xc0000080, %ecx
        mov $0x101, %eax        // long mode, and `syscall`
        xor %edx, %edx
        wrmsr
        mov $0x80010033, %eax   // paging, with write protection in ring 0 too
        mov %eax, %cr0
        ljmpl $8, $long_mode

        .code64
long_mode:
        mov $STACK, %esp
        xor %ecx, %ecx
        xor %edx, %edx
        mov $0xe7, %eax         // the state of x87, SSE, AVX and AVX-512
        xsetbv
        mov $0xc0000082, %ecx   // where `syscall` goes
        mov $system_call, %eax
        wrmsr
        dec %ecx                // and with which segments
        mov $8, %edx
        xor %eax, %eax
        wrmsr
        fninit
        call boot

// enter_program(entry, stack)
        .globl enter_program
enter_program:
        mov %rsi, %rsp
        xor %edx, %edx
        jmp *%rdi

system_call:
        mov %rsp, STACK
        mov $STACK, %esp
        .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push %\register
        .endr
        mov %rax, %rcx
        call serve
        .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx
        pop %\register
        .endr
        mov STACK, %rsp
        jmp *%rcx

segments:
        .quad 0, 0x00af9b000000ffff, 0x00cf93000000ffff
descriptor:
        .word descriptor - segments - 1
        .long segments
