// Aliases, and what goes unsaid.
	mov x0, #1; mov w0, -1; mov w1, #0xffff0000; mov x2, 0x10000; mov x3, #-2; mov x4, #0x5555555555555555; mov w5, #0x0f0f0f0f
	mov x0, sp; mov sp, fp; MOV X0, LR; mov w0, wzr; movz x0, #5; movk w1, #5, lsl #16; mvn x0, x1, lsl 3
	add x0, x1, #-8; sub w0, w1, -1; cmp x0, #-1; cmn w0, #1; adds x0, x1, 4096; add x0, x1, #1, lsl #12; cmp x0, #2, lsl #12
	add sp, sp, x1; add x0, sp, x1, lsl #2; add x0, x1, w2, sxtw; sub x0, x1, w2, uxtb #2; cmp sp, x1; cmp x0, w1, sxtw; subs w0, w1, w2
	cmp x0, x1, asr #3; tst w0, w1; tst w0, #0x80000000; and w0, w1, #0xfffffff0; bic x0, x1, #15; bic x0, x1, x2; ands w0, w1, #0xff000000
	neg x0, x1, lsl #1; negs w0, w1; ngc x0, x1; mneg x0, x1, x2; smull x0, w1, w2; umull x0, w1, w2
	cset x0, cs; csel x0, x1, x2, cc; cinc w0, w1, eq; ccmp x0, #(1 + 2), #0, ne; ubfx x0, x1, #0, #8; ubfx w0, w1, 4, 4; sxtw x0, w0
// Addresses.
	ldr x0, [x1]; ldr x0, [sp, #8]; ldr x0, [x1, -8]; ldr w0, [x1, #1]; ldr x0, [x1, x2]; ldr x0, [x1, x2, lsl #3]; ldr w0, [x1, w2, sxtw]
	ldrb w0, [x1], #1; str x0, [sp, #-16]!; ldrsb w0, [x1, 3]; ldur x0, [x1]; ldp x0, x1, [x2]; stp fp, lr, [sp, -16]!; ldp q0, q1, [x0], 32
	ldxr x0, [x1, #0]; stlxr w2, x0, [x1]; ldar w0, [x1]; prfm pldl1keep, [x0]; stadd w0, [x1]; stsetlb w0, [x1]; casa x0, x1, [x2]
	adrp x0, far; add x0, x0, :lo12:far; add x0, x0, #:lo12:far+8; ldrb w0, [x0, :lo12:far]; strh w0, [x0, :lo12:far]; ldr s0, [x0, :lo12:far]
	ldr x0, [x0, :lo12:far]; ldr q0, [x0, :lo12:far]; adrp x0, :got:far; ldr x0, [x0, :got_lo12:far]; movz x0, :abs_g1:far; movk x0, :abs_g0_nc:far
	add x0, x0, :tprel_hi12:local; add x0, x0, :tprel_lo12_nc:local; adrp x0, :gottprel:local; adrp x0, near; adr x0, near+1; ldr x0, near
// Branches.
near:	b near; b.eq 1f; bne near; b.cs near; bl near; bl far; b far; cbz w0, 1f; tbnz x0, #63, near; b .+8; b #8; ret; ret x1; br x16
// The system.
1:	nop; yield; wfe; sev; csdb; bti c; paciasp; hint #34; dmb ish; dmb ishst; dsb sy; isb; isb sy; clrex; svc #0; svc 0; brk #1000; udf #0
	mrs x0, cntvct_el0; mrs x0, FPCR; msr fpsr, x1; msr nzcv, xzr; mrs x1, S3_3_C13_C0_2; msr daifset, #2; dc zva, x0; ic ivau, x1; ic iallu
	fmov d0, d1; fmov d0, #1.0; fmov s1, -0.125; fmov d2, 3.1e+1; fmov s3, #2; fmov d4, #0.0; fcmp s0, #0.0; fcvtms x0, d0; .inst 0xd503201f
	.word 1; .hword 2; .align 4; nop
// NEON.
	ld1 {v0.16b-v3.16b}, [x0], #64; st1 { v30.4s, v31.4s, v0.4s }, [x1]; ld2 {v4.8h - v5.8h}, [x2]; ld1 {v0.s}[1], [x0]; ADD V0.4S, V1.4S, V2.4S
	mov v0.s[1], w1; mov v0.d[1], v1.d[0]; mov x0, v1.d[1]; mov s0, v1.s[2]; mov v0.16b, v1.16b; movi v0.4s, 0; movi v1.8h, #1, lsl #8; cmeq v0.4s, v0.4s, 0
