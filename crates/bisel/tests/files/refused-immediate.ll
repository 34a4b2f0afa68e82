; flags: -mtriple=aarch64
; flags: -mtriple=riscv64
declare <8 x i8> @llvm.aarch64.neon.rshrn.v8i8(<8 x i16>, i32)
define <8 x i8> @f(<8 x i16> %x) {
  %y = call <8 x i8> @llvm.aarch64.neon.rshrn.v8i8(<8 x i16> %x, i32 9)
  ret <8 x i8> %y
}
