; Intrinsics that are operations, that expand, that vanish, and that are left to the target.
define { i32, i1 } @integers(i32 %a, i32 %b) {
  %1 = call i32 @llvm.ctlz.i32(i32 %a, i1 true)
  %2 = call i32 @llvm.uadd.sat.i32(i32 %1, i32 %b)
  %3 = call i32 @llvm.fshl.i32(i32 %2, i32 %2, i32 3)
  %4 = call i32 @llvm.expect.i32(i32 %3, i32 0)
  %5 = call i32 @llvm.scmp.i32.i32(i32 %4, i32 %a)
  %6 = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %5, i32 %b)
  ret { i32, i1 } %6
}

define i64 @floats(float %a, <2 x float> %v, <2 x i8> %w) {
  %1 = call float @llvm.fmuladd.f32(float %a, float %a, float 1.0)
  %2 = call float @llvm.powi.f32.i32(float %1, i32 3)
  %3 = call float @llvm.trunc.f32(float %2)
  %4 = call float @llvm.canonicalize.f32(float %3)
  %5 = call float @llvm.vector.reduce.fadd.v2f32(float %4, <2 x float> %v)
  %6 = call i1 @llvm.is.fpclass.f32(float %5, i32 3)
  %7 = call i8 @llvm.fptoui.sat.i8.f32(float %5)
  %8 = call i8 @llvm.vector.reduce.umax.v2i8(<2 x i8> %w)
  %9 = call i64 @llvm.lround.i64.f32(float %5)
  ret i64 %9
}

define ptr @memory(ptr %p, ptr %q, i32 %n) {
  call void @llvm.memcpy.p0.p0.i32(ptr align 16 %p, ptr align 4 %q, i32 %n, i1 false)
  call void @llvm.memset.p0.i64(ptr align 32 %p, i8 0, i64 24, i1 true)
  call void @llvm.prefetch.p0(ptr %p, i32 1, i32 2, i32 1)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %saved = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %saved)
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %known = call i1 @llvm.is.constant.i32(i32 %n)
  store i1 %known, ptr %p
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 %size)
  %entry = call ptr @llvm.load.relative.i32(ptr %masked, i32 %n)
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  call void @llvm.clear_cache(ptr %entry, ptr %frame)
  %cycles = call i64 @llvm.readcyclecounter()
  call void @llvm.ubsantrap(i8 1)
  unreachable
}

declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.uadd.sat.i32(i32, i32)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare i32 @llvm.expect.i32(i32, i32)
declare i32 @llvm.scmp.i32.i32(i32, i32)
declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32)
declare float @llvm.fmuladd.f32(float, float, float)
declare float @llvm.powi.f32.i32(float, i32)
declare float @llvm.trunc.f32(float)
declare float @llvm.canonicalize.f32(float)
declare float @llvm.vector.reduce.fadd.v2f32(float, <2 x float>)
declare i1 @llvm.is.fpclass.f32(float, i32)
declare i8 @llvm.fptoui.sat.i8.f32(float)
declare i8 @llvm.vector.reduce.umax.v2i8(<2 x i8>)
declare i64 @llvm.lround.i64.f32(float)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare void @llvm.assume(i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare i1 @llvm.is.constant.i32(i32)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
declare ptr @llvm.load.relative.i32(ptr, i32)
declare ptr @llvm.frameaddress.p0(i32)
declare void @llvm.clear_cache(ptr, ptr)
declare i64 @llvm.readcyclecounter()
declare void @llvm.ubsantrap(i8)

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
