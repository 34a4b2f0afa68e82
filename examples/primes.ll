; Prints the primes below 50. It names no target, so it is compiled for the host.

@number = private constant [4 x i8] c"%d \00"
@done = private constant [20 x i8] c"(compiled by Bisel)\00"

declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)

define internal i1 @is_prime(i32 %n) {
entry:
  br label %next
next:
  %divisor = phi i32 [ 2, %entry ], [ %following, %try ]
  %square = mul i32 %divisor, %divisor
  %is_past = icmp ugt i32 %square, %n
  br i1 %is_past, label %answer, label %try
try:
  %rest = urem i32 %n, %divisor
  %divides = icmp eq i32 %rest, 0
  %following = add i32 %divisor, 1
  br i1 %divides, label %answer, label %next
answer:
  ret i1 %is_past
}

define i32 @main() {
entry:
  br label %test
test:
  %n = phi i32 [ 2, %entry ], [ %following, %step ]
  %is_prime = call i1 @is_prime(i32 %n)
  br i1 %is_prime, label %print, label %step
print:
  call i32 (ptr, ...) @printf(ptr @number, i32 %n)
  br label %step
step:
  %following = add i32 %n, 1
  %goes_on = icmp ult i32 %following, 50
  br i1 %goes_on, label %test, label %end
end:
  call i32 @puts(ptr @done)
  ret i32 0
}
