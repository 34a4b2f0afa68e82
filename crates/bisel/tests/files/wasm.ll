; Stackified expressions, folded offsets, shared locals, a table, and a cycle with two entries.
; flags: -mtriple=wasm32-wasi -O0
; flags: -mtriple=wasm32-wasi -O2 -mattr=+tail-call

@table = internal global [8 x i32] zeroinitializer
@text = private unnamed_addr constant [4 x i8] c"%d\0A\00"
@"a \22b\22" = constant ptr @sum

declare i32 @printf(ptr, ...)

define i32 @sum(ptr %items, i32 %count) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %new, %loop ]
  %field = getelementptr inbounds { i32, i8 }, ptr %items, i32 %index, i32 1
  %byte = load i8, ptr %field
  %key = zext i8 %byte to i32
  %entry.at = getelementptr inbounds [8 x i32], ptr @table, i32 0, i32 %key
  %weight = load i32, ptr %entry.at, align 1
  %new = add i32 %total, %weight
  %next = add i32 %index, 1
  %done = icmp eq i32 %next, %count
  br i1 %done, label %end, label %loop
end:
  %printed = call i32 (ptr, ...) @printf(ptr @text, i32 %new)
  ret i32 %new
}

define i32 @tangle(i32 %x, ptr %p) {
entry:
  switch i32 %x, label %end [ i32 10, label %left  i32 11, label %right  i32 13, label %left  i32 14, label %right ]
left:
  store volatile float 0x7FF4000000000000, ptr %p
  br label %right
right:
  %again = load volatile i1, ptr %p
  br i1 %again, label %left, label %end
end:
  %result = tail call i32 @sum(ptr %p, i32 %x)
  ret i32 %result
}
