; Checks that a protected function returns and makes tail calls as usual, and that an overflow is
; noticed before it can return, and spares the scalars.

declare void @exit(i32)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
@expected = global i32 1

define void @__stack_chk_fail() {
  %status = load i32, ptr @expected
  call void @exit(i32 %status)
  unreachable
}

define i64 @twice(i64 %length) {
  %result = shl i64 %length, 1
  ret i64 %result
}

define i64 @fill(i64 %length) sspstrong {
  %scalar = alloca i64
  %buffer = alloca [32 x i8]
  store i64 %length, ptr %scalar
  call void @llvm.memset.p0.i64(ptr %buffer, i8 65, i64 %length, i1 0)
  %kept = load i64, ptr %scalar
  %is_spared = icmp eq i64 %kept, %length
  br i1 %is_spared, label %spared, label %lost
spared:
  %is_short = icmp ult i64 %length, 8
  br i1 %is_short, label %tail, label %plain
tail:
  %result = musttail call i64 @twice(i64 %kept)
  ret i64 %result
plain:
  ret i64 %kept
lost:
  call void @exit(i32 2)
  unreachable
}

define i32 @main() sspreq {
  %short = call i64 @fill(i64 5)
  %full = call i64 @fill(i64 32)
  %sum = add i64 %short, %full
  %status = sub i64 %sum, 42
  %narrow = trunc i64 %status to i32
  store i32 %narrow, ptr @expected
  call i64 @fill(i64 40)
  ret i32 3
}
