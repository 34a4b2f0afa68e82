; rich lower-switch
define i32 @table(i32 %x) {
  switch i32 %x, label %other [ i32 10, label %a  i32 11, label %b  i32 12, label %c  i32 14, label %d ]
a: ret i32 1
b: ret i32 2
c: ret i32 3
d: ret i32 4
other: ret i32 0
}

define i32 @covered(i8 %x) {
  switch i8 %x, label %never [ i8 0, label %a  i8 1, label %b  i8 2, label %c  i8 3, label %d ]
a: ret i32 1
b: ret i32 2
c: ret i32 3
d: ret i32 4
never: unreachable
}

define i32 @bits(i8 %x) {
  switch i8 %x, label %other [ i8 9, label %space  i8 10, label %space  i8 13, label %space  i8 32, label %space ]
space: ret i32 1
other: ret i32 0
}

define i32 @sparse(i64 %x) {
  switch i64 %x, label %other [
    i64 -9223372036854775808, label %a  i64 -100, label %b  i64 100, label %a  i64 101, label %a
    i64 5000, label %b  i64 9223372036854775807, label %b ]
a: ret i32 1
b: ret i32 2
other: ret i32 0
}

define i32 @low_word(i64 %x) {
  %tag = and i64 %x, 4294967295
  switch i64 %tag, label %other [ i64 4294967295, label %a  i64 0, label %a  i64 -1, label %b  i64 9, label %b ]
a: ret i32 1
b: ret i32 2
other: ret i32 0
}
