; Constants in code. Some need instructions, which must dominate their uses.
target datalayout = "e-i64:64-i128:128-f80:128"

@array = global [8 x i32] zeroinitializer
@other = external global i8
@local = thread_local global [2 x i64] zeroinitializer

declare ptr @llvm.threadlocal.address.p0(ptr)

define void @numbers(ptr %p) {
  store i1 true, ptr %p
  store i24 -2, ptr %p
  store i64 -9223372036854775808, ptr %p
  store i64 18446744073709551615, ptr %p
  store i32 u0xff00, ptr %p
  store i65 -1, ptr %p
  store i128 -170141183460469231731687303715884105728, ptr %p
  store i200 18446744073709551616, ptr %p
  store half 0xH3C01, ptr %p
  store half -2.5, ptr %p
  store half 0x3E70000000000000, ptr %p
  store bfloat 0xRFF80, ptr %p
  store float 1.25e+02, ptr %p
  store float 0x36A0000000000000, ptr %p
  store float 0x7FF4000000000000, ptr %p
  store double 1.0e-1, ptr %p
  store double -0.0, ptr %p
  store double 4.940656e-324, ptr %p
  store x86_fp80 0xK4000C90FDAA22168C235, ptr %p
  store fp128 0xL8469898CC51701B84000921FB54442D1, ptr %p
  ret void
}

define void @addresses(ptr %p) {
  store ptr getelementptr inbounds ([8 x i32], ptr @array, i64 1, i64 -3), ptr %p
  store i64 add (i64 ptrtoint (ptr @array to i64), i64 5), ptr inttoptr (i32 -1 to ptr)
  store i64 ptrtoint (ptr getelementptr ({ i8, i64 }, ptr null, i32 0, i32 1) to i64), ptr %p
  store i32 ptrtoint (ptr @other to i32), ptr @local
  store i64 sub (i64 ptrtoint (ptr @array to i64), i64 ptrtoint (ptr @other to i64)), ptr %p
  store ptr getelementptr (i16, ptr @array, i64 ptrtoint (ptr @other to i64)), ptr %p
  ret void
}

define ptr @thread_locals(i1 %c) {
entry:
  %own = call ptr @llvm.threadlocal.address.p0(ptr @local)
  br i1 %c, label %left, label %join
left:
  store ptr @local, ptr %own
  br label %join
join:
  %p = phi ptr [ getelementptr (i64, ptr @local, i64 1), %entry ], [ %own, %left ]
  %n = phi { i8, i16 } [ { i8 1, i16 ptrtoint (ptr @other to i16) }, %entry ], [ undef, %left ]
  store { i8, i16 } %n, ptr @local
  ret ptr %p
}
