# Sizes from registers, other names, and operands that go unsaid.
	add $1, %al; ADD $0xff, %AL; and $0xffff, %cx; and $0x80000000, %edx; and $~7, %rsp
	mov $0xffffffff, %eax; mov $0xffffffff, %rax; mov $-1, %rax; movb $-1, (%rax); movb $255, (%rax)
	sal %rax; sall $2, (%rdi); shr %cl, %bx; shld %rax, %rbx; rcrb (1+2)*4(%rsi)
	imul $3, %rax; imul %rcx; imul %ecx, %edx; mulq 8(%rsp); neg %r8b
	cmovz %eax, %ebx; cmovnbeq (%rax), %rbx; cmovl %eax, %ebx; cmovnl %ax, %bx; setc %al; setnb (%rax); setzb %dl
	movzx %al, %ecx; movsx %ax, %rcx; movzb %al, %ecx; movzbw (%rax), %cx; movslq %eax, %rax
	cdq; cqo; cdqe; cwde; cbw; cwd; pushf; popf; ret; ret $8; leaveq; ud2a; int $3; int $0x80
	push $1; push $1000; push (%rax); pop %r12; pop 8(%rsp); enter $16, $0
	bswap %r9d; bt $3, %eax; btsl %eax, (%rbx); rdrand %rax; rdfsbase %rax; xchg %rax, %rbx; xchg (%rax), %cl
	movd %rax, %xmm0; cvtsi2sdq %rax, %xmm1; cvttsd2sil %xmm1, %eax; in %dx, %al; outb %al, $0x80; mov %cr3, %rax
# The high bytes.
	mov %ah, %bl; xchg %ch, %cl; movzbl %dh, %eax; testb $1, %bh; mov %ah, (%rsi); sete %ah
# Prefixes and strings.
	lock; incl (%rax); lock xaddq %rax, (%rbx); lock cmpxchg16b (%rdi); rep; nop; rep stosq; repne scasb; repz cmpsb
	movsb (%rsi), (%rdi); stos %eax, (%rdi); lods (%rsi), %al; movsl
# Addresses.
	mov (,%rax,8), %rbx; mov 16(,%r12,2), %r9; mov 0x1000, %eax; mov %fs:0x28, %rax; mov %rax, %gs:(%rbx); mov (%eax,%ecx), %edx
	mov (%rax,%rbx,), %ecx; lea -8(%r13), %rax; mov 8(%rip), %eax; mov (%rip), %eax; movl $1, near(%rip); addw $300, far+2(%rip)
	mov far(%rax), %ecx; mov far(,%rax,4), %ecx; movl $far, far+8; movq $far, %rax; movabs $far+1, %rcx; push $far
	mov far@GOTPCREL(%rip), %rax; mov local@gottpoff(%rip), %rax; mov %fs:local@tpoff, %eax; lea local@TLSGD(%rip), %rdi
# Branches take the shortest form that reaches.
near:	jmp near; jz 1f; jnae 2f; loop near; jrcxz 1f; jmp .+2
1:	call near; call far; call far@PLT; jmp far; jne far; call *%rax; jmp *8(%rax); call *far@GOTPCREL(%rip); jmp *table(,%rax,8)
	.skip 100
2:	jmp 1b; jmp 3f; jmp 4f
	.skip 124
3:	nop
	.skip 3
4:	mov $(4b - 3b), %eax; cmp $(5f - 4b), %ecx
5:	.p2align 3; .long far - ., far@GOTPCREL
# x87.
	fld %st; fld %st(1); fxch; fadd %st(2); fadd %st, %st(2); faddp; fsubp; fsubrp %st, %st(3); fdiv %st(1), %st; fdivr %st, %st(1)
	fucomi %st(1); fucompi %st(1), %st; fcom; fstsw; fstcw (%rax); fninit; fildq (%rax); fistpl (%rax); fmuls (%rax); fcmovnbe %st(1), %st
# Vectors.
	cmpltsd %xmm1, %xmm0; vcmpgeps %ymm2, %ymm1, %ymm0; pclmulhqlqdq %xmm1, %xmm0; pblendvb %xmm1, %xmm2; pshufd $-1, far(%rip), %xmm9
	shlx %rax, %rbx, %rcx; mulx (%rax), %r8, %r9; crc32b (%rax), %eax; crc32 %rax, %rbx; vmovdqu 64(,%r9,2), %ymm8; vmovups far(%rax), %zmm1
