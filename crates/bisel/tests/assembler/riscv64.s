# Pseudo-instructions, and the numbers of registers.
	nop; mv a0, a1; mv x10, x0; not a0, a0; neg a0, a1; negw t0, t1; sext.w a0, a0; zext.b a0, a1; seqz a0, a1; snez a0, a1; sgtz a0, a1; sgtu a0, a1, a2
	li a0, 0; li a0, -2048; li a0, 2049; li t0, 0x12345000; li a0, 0x7fffffff; add a0, a0, 1; and a0, a0, -2; sll a0, a0, 3; sraw a0, a1, 2; add a0, zero, a1
	ld a0, (a1); ld ra, 8(sp); sd fp, 2 * 8(sp); sw zero, 0(a0); lw a0, (4)(a0); fld f0, 8(x2); slli zero, zero, 31; srai x0, x0, 7; ld zero, 0(sp)
	ret; jr a0; jalr a1; jr 8(t0); jalr t0, t1; jalr t0, t1, 4; jalr zero, 0(ra); c.addi a0, 1; c.mv a0, a1; c.lwsp a0, 4(sp); c.nop; c.li a0, 3
	fence; fence rw, w; fence iorw, i; fence.i; pause; ecall; ebreak; unimp; sfence.vma; sfence.vma a0; lr.d.aq a0, (a1); amoswap.w a0, a1, 0(a2)
	csrr a0, sstatus; csrw 0x140, a0; csrs mie, 8; csrci fflags, 1; rdcycle a0; rdtime t0; frrm a0; fsrm a1; fsflags a0, a1; fsrmi 2
	fmv.d fa0, fa1; fneg.s f0, f1; fgt.d a0, fa0, fa1; fcvt.w.d a0, fa0; fcvt.l.s a0, fa0, rdn; fadd.d f0, f1, f2, rtz; fmsub.s f0, f1, f2, f3
	lui a0, %hi(0x12345876); addi a0, a0, %lo(0x12345876)
	.insn r 0x33, 0, 0, a0, a1, a2; .insn i OP_IMM, 0, a0, a1, -1; .insn i LOAD, 3, a0, 8(a1); .insn s STORE, 3, a0, -8(a1); .insn u LUI, a0, 5; .insn 0x13
# Addresses.
	lui a0, %hi(far); addi a0, a0, %lo(far); ld a1, %lo(far + 8)(a0); sw a1, %lo(far)(a0); lui a0, %tprel_hi(local); lw a0, %tprel_lo(local)(a0)
1:	auipc a0, %pcrel_hi(far); sd a1, %pcrel_lo(1b)(a0)
	lla a0, far; lga a0, far; la.tls.ie a0, local; la.tls.gd a0, local; lw a0, far; sd a0, far, t0; fld fa0, far, t0; call far; call far@plt; tail far
# Branches, which only other assemblers compress.
	.option push
	.option norvc
near:	beqz a0, near; bgt a0, a1, 2f; bleu a0, a1, near; blez a0, 2f; j near; jal near; jal t0, far; j far; beq a0, a1, 3f; bne a0, a1, .+8
2:	addi a0, a0, 1
	.skip 4096
3:	.option pop
	addi a0, a0, 1; .word 1; .half 2; .dword 3
