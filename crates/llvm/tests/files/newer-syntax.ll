; What LLVM 19 does not read yet.
define i1 @f(ptr captures(none) initializes((0, 4), (8, 12)) dead_on_return %p, i64 %n) {
  %slot = alloca i32 /* a } comment */
  call void @llvm.lifetime.start.p0(ptr %slot)
  %address = ptrtoaddr ptr %p to i64
  %larger = call i64 @llvm.umax.i64(i64 %address, i64 %n)
  %less = icmp samesign ult i64 %larger, 8
  ret i1 %less
}
