/* What all targets share. */
	.section .rodata
	.byte 1, -1, 255, 'a', '\n', ';', 0b101, 017, 0xA; .short -2; .long 1 << 31; .quad -1; .octa 0x0102030405060708090a0b0c0d0e0f10
	.long 1 + 2 * 3, (1 + 2) * 3, 1 | 2 + 4, 7 % 4, -7 / 2, ~0 & 0xff, !0, 1 < 2, 1 == 2, 1 && 2, 0 || 0, 1 << 2 + 1, 10UL
	.ascii "a,b;c#d//e", "\t\\\"\101\x41"; .asciz "x"; .string "y", "z"; .float 1.5; .double -2.5e3
	.uleb128 0, 127, 128, 624485; .sleb128 -1, 63, 64, -123456
	.zero 3; .skip 2, 7; .fill 2, 2, 0x1234; .balign 8, 0xee; .byte 1; .p2align 4,, 3; .p2align 2
start:	.long end - start, 2f - 1f, (end - start) / 4, LATER
1:	.org start + 32
2:	. = . + 4
end:	LATER = 5
	.set count, 0
	.rept 3
	.byte count
	.set count, count + 1
	.endr
	.irp value, 4, 5
	.byte \value
	.endr
	.irpc digit, 678
	.byte \digit
	.endr
	.macro pair first, second=9, rest:vararg
	.ifb \rest
	.byte \first, \second
	.elseif \first == 0
	.exitm
	.else
.Lpair\@:	.byte \first\()0, \rest
	.endif
	.endm
	pair 1; pair 1 2; pair second=3, first=4; pair 1, 2, 3, 4; pair 0, 0, 0
	.ifdef start; .byte 1; .endif; .ifndef start; .byte 2; .endif; .ifc a, a; .byte 3; .endif

	.pushsection .data
	.globl exported, alias, constant; .weak maybe; .hidden exported; .type exported, @object; .size exported, 16
exported:	.quad far + 4, start, maybe
	.set alias, exported + 8; .equ constant, 42
	.section "custom", "aw", @progbits
	.byte 1
	.previous
	.byte 2
	.popsection
	.byte 3
	.section .rodata.strings, "aMS", @progbits, 1
	.asciz "merged"
	.section .data.grouped, "awG", @progbits, grouped, comdat
	.weak grouped
grouped:	.byte 4
	.section .tbss, "awT", @nobits
	.globl in_thread
in_thread:	.zero 8
	.comm common, 24, 8
	.symver exported, exported@@V2
