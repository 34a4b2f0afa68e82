declare void @fail() noreturn
declare void @rare() cold
declare void @plain()
declare i64 @llvm.expect.i64(i64, i64)
declare i1 @llvm.expect.i1(i1, i1)
declare i64 @llvm.expect.with.probability.i64(i64, i64, double)
declare void @llvm.assume(i1)

define void @weights(i1 %c, ptr %p) optsize "frame-pointer"="all" {
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]
  br i1 %c, label %a, label %b, !prof !0
a:
  call void @rare()
  br i1 %c, label %b, label %d, !prof !1
b:
  call void @plain() cold
  br i1 %c, label %e, label %d, !prof !2
d:
  call void @fail()
  br i1 %c, label %e, label %a, !prof !3
e:
  ret void
}

define i64 @shared(i1 %c, i64 %x, i64 %y) cold minsize "frame-pointer"="non-leaf" {
  %sum = or disjoint i64 %x, 1
  %count = sdiv exact i64 %y, 24
  %both = or disjoint i64 %sum, %count
  br i1 %c, label %a, label %b, !prof !0
a:
  ret i64 %both
b:
  ret i64 0
}

define void @expected(i1 %c, i64 %x) {
  %e = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %t = icmp ne i64 %e, 0
  br i1 %t, label %a, label %b
a:
  %f = call i1 @llvm.expect.i1(i1 %c, i1 true)
  br i1 %f, label %b, label %d
b:
  %g = call i64 @llvm.expect.with.probability.i64(i64 %x, i64 3, double 0.75)
  %u = icmp eq i64 %g, 3
  br i1 %u, label %d, label %a
d:
  ret void
}

define void @volatile_copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 8, i1 true)
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

!0 = !{!"branch_weights", i32 3, i32 1}
!1 = !{!"branch_weights", !"expected", i32 1, i32 2000}
!2 = !{!"branch_weights", i32 0, i32 -2147483648}
!3 = !{!"branch_weights", i32 0, i32 0}
