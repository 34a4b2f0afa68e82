; Blocks, phis, switches, computed jumps and unwinding.
@targets = constant [2 x ptr] [ptr blockaddress(@computed, %two), ptr blockaddress(@computed, %one)]
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@computed, %two) to i64), i64 ptrtoint (ptr blockaddress(@computed, %one) to i64)) to i32)
@kind = external constant ptr

declare i32 @may_throw()
declare i32 @personality(...)

define i32 @swap(i32 %n) {
"the entry":
  br label %loop
done:
  %sum = add i32 %a, %count
  ret i32 %sum
loop:
  %a = phi i32 [ 1, %"the entry" ], [ %b, %loop ]
  %b = phi i32 [ 2, %"the entry" ], [ %a, %loop ]
  %i = phi i32 [ %n, %"the entry" ], [ %count, %loop ]
  %count = sub i32 %i, 1
  %more = icmp ne i32 %count, 0
  br i1 %more, label %loop, label %done
dead:
  %itself = add i32 %itself, 1
  br label %done
}

define i8 @cases(i8 %x, i128 %wide) {
  switch i8 %x, label %other [
    i8 0, label %join
    i8 255, label %join
  ]
other:
  switch i128 %wide, label %never [ i128 -1, label %join i128 18446744073709551616, label %never ]
never:
  unreachable
join:
  %r = phi i8 [ 1, %0 ], [ 1, %0 ], [ %x, %other ]
  ret i8 %r
}

define i32 @computed(i1 %c) {
  %to = select i1 %c, ptr blockaddress(@computed, %one), ptr blockaddress(@computed, %two)
  indirectbr ptr %to, [label %one, label %two]
one:
  ret i32 1
two:
  ret i32 2
}

define i32 @unwinding(i1 %c) personality ptr @personality {
entry:
  br i1 %c, label %try, label %done
try:
  %x = invoke i32 @may_throw() to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup catch ptr @kind catch ptr null
      filter [1 x ptr] [ptr @kind] filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %e
done:
  %r = phi i32 [ 0, %entry ], [ %x, %try ]
  ret i32 %r
}

define i32 @asm_goto(i32 %x) {
  %y = callbr i32 asm "jz ${2:l}", "=r,0,!i,!i"(i32 %x) to label %next [label %one, label %next]
one:
  ret i32 1
next:
  ret i32 %y
}
