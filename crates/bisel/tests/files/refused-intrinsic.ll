; flags: -mtriple=x86_64
declare i64 @llvm.unheard.of(i64)
define i64 @f(i64 %x) {
  %y = call i64 @llvm.unheard.of(i64 %x)
  ret i64 %y
}
