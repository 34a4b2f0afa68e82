; A loop's values stay in registers.
; flags: -mtriple=x86_64
; flags: -mtriple=aarch64
; flags: -mtriple=riscv64

define i64 @sum(ptr %items, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i64 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr i64, ptr %items, i64 %index
  %item = load i64, ptr %at
  %more = add i64 %total, %item
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i64 %more
}
