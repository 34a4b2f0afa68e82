; plain hoist strength-reduce sink
define void @scale(ptr %to, ptr %from, i64 %n, i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %factor = mul i32 %a, %b
  %p = getelementptr i32, ptr %from, i64 %i
  %x = load i32, ptr %p
  %y = mul i32 %x, %factor
  %q = getelementptr i32, ptr %to, i64 %i
  store i32 %y, ptr %q
  %done = icmp eq i64 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret void
}

; The limit may be far beyond the array, so the counter stays. The division may trap.
define i64 @search(ptr %p, i64 %n, i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %step ]
  %q = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %q
  %found = icmp eq i32 %x, 0
  br i1 %found, label %end, label %step
step:
  %quotient = udiv i32 %a, %b
  store i32 %quotient, ptr %q
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret i64 0
}
