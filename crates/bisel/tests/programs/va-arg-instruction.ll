; Checks the `va_arg` instruction, in registers and on the stack.

declare void @llvm.va_start.p0(ptr)

define double @weigh(i32 %count, ...) {
entry:
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %more, %loop ]
  %int = va_arg ptr %list, i32
  %real = va_arg ptr %list, double
  %factor = sitofp i32 %int to double
  %term = fmul double %factor, %real
  %more = fadd double %sum, %term
  %fewer = sub i32 %left, 1
  %done = icmp eq i32 %fewer, 0
  br i1 %done, label %end, label %loop
end:
  ret double %more
}

define i32 @main() {
  %sum = call double (i32, ...) @weigh(i32 10, i32 -1, double 1.0, i32 -2, double 2.0, i32 -3, double 3.0, i32 -4, double 4.0, i32 -5, double 5.0, i32 -6, double 6.0, i32 -7, double 7.0, i32 -8, double 8.0, i32 -9, double 9.0, i32 -10, double 10.0)
  %wrong = fcmp une double %sum, -385.0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
