; Aggregates as values become their leaves.
%inner = type { i8, [2 x i16] }
%outer = type { double, %inner, {}, ptr }

declare %outer @source([2 x i64], {})

define %inner @members(%outer %all, i16 %x) {
  %inner = extractvalue %outer %all, 1
  %changed = insertvalue %outer %all, i16 %x, 1, 1, 0
  %byte = extractvalue %outer %changed, 1, 0
  %array = extractvalue %outer %changed, 1, 1
  %1 = insertvalue %inner poison, i8 %byte, 0
  %2 = insertvalue %inner %1, [2 x i16] %array, 1
  ret %inner %2
}

define void @memory(ptr %from, ptr %to, i1 %c) {
  %a = load %inner, ptr %from, align 4
  %b = select i1 %c, %inner %a, %inner { i8 1, [2 x i16] [i16 2, i16 -3] }
  %frozen = freeze %inner %b
  store volatile %inner %frozen, ptr %to
  store { ptr, [2 x i8] } { ptr @memory, [2 x i8] c"a\00" }, ptr %to
  ret void
}

define ptr @through_a_loop(i1 %c) {
entry:
  br label %loop
exit:
  %last = extractvalue %outer %next, 3
  ret ptr %last
loop:
  %current = phi %outer [ zeroinitializer, %entry ], [ %next, %loop ]
  %next = call %outer @source([2 x i64] [i64 1, i64 undef], {} {})
  br i1 %c, label %loop, label %exit
}
