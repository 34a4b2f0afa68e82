; flags: -mtriple=x86_64 -mattr=+avx512f,+vpclmulqdq
; flags: -mtriple=x86_64 -mattr=+avx512f
; Whole registers are passed and spilled, and their upper halves cleared where none is passed.
declare <8 x i64> @llvm.x86.pclmulqdq.512(<8 x i64>, <8 x i64>, i8)
declare void @other()

define <8 x i64> @fold(<8 x i64> %a, <8 x i64> %keys) {
  %product = call <8 x i64> @llvm.x86.pclmulqdq.512(<8 x i64> %a, <8 x i64> %keys, i8 17)
  call void @other()
  %mixed = xor <8 x i64> %product, %a
  %sum = add <8 x i64> %mixed, %a
  ret <8 x i64> %sum
}
