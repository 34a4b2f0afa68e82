	.intel_syntax noprefix
	.equ EIGHT, 8
	mov rax, rbx; mov eax, 1; mov rax, 0x123456789; mov al, 255; mov eax, EIGHT; mov eax, 1 shl 4 or 1; mov ecx, 1 + 2 << 3; mov eax, -8 >> 1
	mov rax, [rbx]; mov rax, qword ptr [rbx + EIGHT]; mov dword ptr [rax + 4*rbx - 8], 7; mov eax, [rbx*2]; mov eax, [8 + rax + rsp]
	mov eax, 8[rax]; mov eax, [rax][rbx]; mov eax, [rbx*1 + rax]; MOV BYTE PTR [RAX], AH; mov rax, qword ptr fs:[0]; mov rax, fs:0x28
	lea rax, [rip + near]; lea eax, [rdi + rsi]; lea rax, [rip + far + 8]; mov rax, qword ptr [rip + far@GOTPCREL]; mov eax, offset far
	mov eax, far; mov eax, dword ptr [far + 4*rax]; add dword ptr [rip + far], 1000; mov eax, [rip + "quoted name"]
	movzx eax, byte ptr [rax]; movzx rax, cx; movsx ecx, word ptr [rax]; movsxd rax, dword ptr [rax]; movsxd rax, ecx
	inc qword ptr [rax]; neg byte ptr [rax]; shl rax, 1; shl word ptr [rax], cl; sar eax; shld rax, rbx, 3; shrd qword ptr [rax], rbx, cl
	imul eax, ebx, 10; imul rax, qword ptr [rbx]; imul ecx, 3; div rcx; idiv dword ptr [rax]; test eax, 1; bt dword ptr [rax], 3
	cmovl rcx, rdx; cmovnz eax, dword ptr [rax]; setne cl; setb byte ptr [rax]; xchg qword ptr [rdi], rax; xchg rax, rbx
	lock cmpxchg16b xmmword ptr [rsi]; lock xadd dword ptr [rax], ecx; prefetcht0 byte ptr [rax]; stmxcsr dword ptr [rsp]; nop dword ptr [rax]
	push rax; push 5; push qword ptr [rax]; pop rbx; enter 16, 0; cdqe; cqo; in al, dx; out 0x80, al; int 0x80; ret
	rep movsb; rep movsb byte ptr [rdi], byte ptr [rsi]; rep stosd; rep stosq qword ptr es:[rdi], rax; movsd; repne scasb al, byte ptr [rdi]
	movsd xmm0, qword ptr [rax]; addsd xmm0, xmm1; movq rax, xmm0; movups xmmword ptr [rax], xmm1; cvtsi2sd xmm0, rax; roundsd xmm0, xmm1, 4
	cvtsi2sd xmm0, qword ptr [rax]; cvtsi2ss xmm0, dword ptr [rax]; cvttsd2si eax, qword ptr [rax]; movq xmm0, qword ptr [rax]; movd dword ptr [rax], xmm0
	vmovdqa xmm0, xmmword ptr [rdi]; vfmadd213sd xmm0, xmm1, xmm2; vfmaddss xmm0, xmm0, xmm1, xmm2; vpgatherdd ymm0, [rax + 4*ymm1], ymm2; crc32 rax, byte ptr [rdi]
near:	jmp near; jz 2f; call near; call far; call rax; call qword ptr [rax + 8]; jmp rax; jmp [rax]; call qword ptr [rip + far@GOTPCREL]
2:	fld dword ptr [rax]; fld tbyte ptr [rax]; fstp qword ptr [rax]; fild word ptr [rax]; fild dword ptr [rax]; fistp qword ptr [rax]
	fadd st, st(1); fsub st, st(1); fsub st(1), st; fsubr st(2), st; fsubp st(1), st; fsubrp; fdivp; fdivrp st(3), st; fdiv qword ptr [rax]
	fnstcw word ptr [rax]; fnstsw ax; fucomip st, st(1); fimul dword ptr [rax]
	.att_syntax
	movl $EIGHT, %eax
