; rich clean-up
@table = internal constant [3 x i32] [i32 7, i32 8, i32 9]
declare void @use(ptr)
declare i32 @setjmp(ptr) returns_twice

define i32 @counts(i32 %n) {
  %i = alloca i32
  %unused = alloca i32
  store i32 0, ptr %i
  store i32 0, ptr %unused
  br label %test
test:
  %a = load i32, ptr %i
  %more = icmp slt i32 %a, %n
  br i1 %more, label %body, label %end
body:
  %u = load i32, ptr %unused
  %v = add i32 %u, %a
  store i32 %v, ptr %unused
  br label %step
step:
  %b = load i32, ptr %i
  %c = add i32 %b, 1
  store i32 %c, ptr %i
  br label %test
end:
  %r = load i32, ptr %i
  ret i32 %r
}

define double @fields(i64 %x, i1 %c) {
  %pair = alloca { i32, i64 }
  %escapes = alloca i32
  %pointer = alloca ptr
  %second = getelementptr i8, ptr %pair, i64 8
  store i32 1, ptr %pair
  store ptr %second, ptr %pointer
  call void @use(ptr %escapes)
  br label %next
next:
  %p = load ptr, ptr %pointer
  store i64 %x, ptr %p
  %r = load double, ptr %second
  ret double %r
}

define i32 @returns_twice(ptr %buffer) {
  %x = alloca i32
  store i32 1, ptr %x
  %again = call i32 @setjmp(ptr %buffer)
  %r = load i32, ptr %x
  ret i32 %r
}

define i32 @short_circuit(i32 %a, i32 %b) {
entry:
  %x = icmp sgt i32 %a, 0
  br i1 %x, label %right, label %join
right:
  %y = icmp sgt i32 %b, 0
  br label %join
join:
  %both = phi i1 [ false, %entry ], [ %y, %right ]
  br i1 %both, label %yes, label %no
yes:
  call void @use(ptr null)
  ret i32 1
no:
  ret i32 0
}

define i32 @memory(ptr %p, ptr %q, i32 %x) {
  %next = getelementptr i32, ptr %p, i64 1
  store i32 %x, ptr %p
  store i32 2, ptr %next
  %forwarded = load i32, ptr %p
  store i32 3, ptr %q
  %again = load i32, ptr %p
  %same = load i32, ptr %p
  %observed = load volatile i32, ptr %p
  %known = load i32, ptr getelementptr (i32, ptr @table, i64 1)
  %a = add i32 %forwarded, %again
  %b = add i32 %a, %same
  %c = add i32 %b, %known
  ret i32 %c
}

define i32 @chooses(i32 %a, i32 %b) {
entry:
  %less = icmp slt i32 %a, %b
  br i1 %less, label %first, label %end
first:
  %sum = add i32 %a, 5
  br label %end
end:
  %r = phi i32 [ %sum, %first ], [ %b, %entry ]
  ret i32 %r
}

define i32 @copied_in_pieces(i64 %both, ptr %out) {
  %a = alloca { i32, i32 }
  %b = alloca { i32, i32 }
  store i64 %both, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 8, i1 false)
  %second = getelementptr i32, ptr %b, i64 1
  %r = load i32, ptr %second
  ret i32 %r
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
