; flags: -mtriple=aarch64
define x86_fp80 @f(x86_fp80 %x) {
  %y = fadd x86_fp80 %x, %x
  ret x86_fp80 %y
}
