; rich combine
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @callee(i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define i32 @unsigned_by_ten(i32 %x) {
  %r = udiv i32 %x, 10
  ret i32 %r
}

define i64 @signed_by_seven(i64 %x) {
  %r = srem i64 %x, 7
  ret i64 %r
}

define i32 @one_division(i32 %x, i32 %y) {
  %r = urem i32 %x, %y
  %q = udiv i32 %x, %y
  %s = xor i32 %q, %r
  ret i32 %s
}

define i32 @offset_last(ptr %p, i64 %i) {
  %j = add i64 %i, 3
  %a = getelementptr i32, ptr %p, i64 %j
  %r = load i32, ptr %a
  ret i32 %r
}

define i8 @narrow(ptr %p) {
  %all = load i32, ptr %p
  %high = lshr i32 %all, 16
  %r = trunc i32 %high to i8
  ret i8 %r
}

define i32 @big_endian(ptr %p, ptr %q, i32 %x) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %p1
  %wa = zext i8 %a to i32
  %wb = zext i8 %b to i32
  %high = shl i32 %wa, 8
  %r = or i32 %high, %wb
  %top = lshr i32 %x, 8
  %c = trunc i32 %top to i8
  %d = trunc i32 %x to i8
  %q1 = getelementptr i8, ptr %q, i64 1
  store i8 %c, ptr %q
  store i8 %d, ptr %q1
  ret i32 %r
}

define void @adjacent(ptr %p) {
  %p2 = getelementptr i8, ptr %p, i64 2
  %p4 = getelementptr i8, ptr %p, i64 4
  %p8 = getelementptr i8, ptr %p, i64 8
  store i16 0, ptr %p
  store i16 0, ptr %p2
  store float 0.0, ptr %p4
  store ptr null, ptr %p8
  ret void
}

define i1 @bulk(ptr %p, ptr %q) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 7)
  %same = icmp eq i32 %order, 0
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 23, i1 false)
  ret i1 %same
}

define i32 @splits_and_returns(i32 %a, i32 %b) {
entry:
  %x = icmp eq i32 %a, 1
  %y = icmp eq i32 %b, 2
  %either = select i1 %x, i1 true, i1 %y
  br i1 %either, label %call, label %end, !prof !0
call:
  %v = tail call i32 @callee(i32 %a)
  br label %end
end:
  %r = phi i32 [ %v, %call ], [ 0, %entry ]
  ret i32 %r
}

define double @float_select(i1 %c, double %a, double %b) {
  %half = fdiv double %a, 2.0
  %r = select i1 %c, double %half, double %b
  ret double %r
}

define double @strict(double %a) strictfp {
  %x = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict")
  %y = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret double %y
}

!0 = !{!"branch_weights", i32 1, i32 1}
