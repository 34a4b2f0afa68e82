; rich select-banks recombine sink
declare void @use(ptr)

define i32 @absorbed(ptr %p, i64 %i, i32 %x, i1 %c) {
entry:
  %field = getelementptr { i64, i32 }, ptr %p, i64 0, i32 1
  %element = getelementptr i32, ptr %p, i64 %i
  %bit = and i32 %x, 4
  %clear = icmp eq i32 %bit, 0
  %only_right = mul i32 %x, %x
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %field
  store i32 2, ptr %element
  %r = select i1 %clear, i32 %x, i32 7
  ret i32 %r
right:
  call void @use(ptr %field)
  store i32 %only_right, ptr %element
  br i1 %clear, label %left, label %end
end:
  ret i32 0
}

define i32 @load_stays_above_store(ptr %p, ptr %q, i1 %c) {
  %x = load i32, ptr %p
  store i32 0, ptr %q
  br i1 %c, label %yes, label %no
yes:
  ret i32 %x
no:
  ret i32 0
}

define void @increment_last(ptr %start) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %step ]
  %next = getelementptr i8, ptr %p, i64 1
  %x = load i8, ptr %p
  %zero = icmp eq i8 %x, 0
  br i1 %zero, label %end, label %step
step:
  %y = xor i8 %x, 32
  store i8 %y, ptr %p
  br label %loop
end:
  ret void
}

define double @banks(ptr %p, double %a, i1 %c) {
entry:
  %bits = bitcast double %a to i64
  br i1 %c, label %load, label %end
load:
  %x = load i64, ptr %p
  br label %end
end:
  %either = phi i64 [ %bits, %entry ], [ %x, %load ]
  %r = bitcast i64 %either to double
  ret double %r
}

define void @test_of_the_old_value(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  store volatile i64 %i, ptr %p
  %more = icmp slt i64 %i, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}
