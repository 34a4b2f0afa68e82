; Features guard rules. Without M, the legalizer calls the runtime library.
; flags: -mtriple=riscv64
; flags: -mtriple=riscv64 -mattr=+zba,+zbb
; flags: -mtriple=riscv64 -mcpu=generic-rv64

define i64 @indexed(i64 %base, i32 %index, i64 %limit) {
  %wide = zext i32 %index to i64
  %scaled = shl i64 %wide, 3
  %sum = add i64 %base, %scaled
  %least = call i64 @llvm.umin.i64(i64 %sum, i64 %limit)
  ret i64 %least
}

define i64 @ratio(i64 %a, i64 %b) {
  %square = mul i64 %a, %a
  %ratio = sdiv i64 %square, %b
  ret i64 %ratio
}

define i64 @own_features(i64 %a) "target-features"="+zbb" {
  %count = call i64 @llvm.ctpop.i64(i64 %a)
  ret i64 %count
}
