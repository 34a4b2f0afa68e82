; flags: -mtriple=riscv64-linux-gnu
; A function that never returns has no epilogue, and an undefined result is extended by being zero.

declare void @abort()

define void @fail() {
  call void @abort()
  unreachable
}

define signext i32 @anything() {
  ret i32 undef
}
