; Initialisers, their padding and their default alignments.
%later = type { i8, i32, [2 x i16] }
@early = global %later { i8 1, i32 2, [2 x i16] [i16 3, i16 4] }

@packed = global <{ i8, i32 }> <{ i8 1, i32 -1 }>
@string = private unnamed_addr constant [4 x i8] c"a\\\22\00", align 1
@two_strings = constant [4 x i8] c"a\00b\00"
@wide_string = constant [3 x i32] [i32 256, i32 65, i32 0]
@empty_string = constant [1 x i8] zeroinitializer
@zeros = global [100 x i64] zeroinitializer
@mostly_zeros = global { i16, [50 x i8] } { i16 7, [50 x i8] undef }
@odd = global [2 x i20] [i20 -1, i20 1]
@flags = global [2 x i1] [i1 true, i1 false]
@wide = global i100 -2
@floats = global { half, [2 x float], x86_fp80 } { half 1.0, [2 x float] [float 2.0, float 0.0], x86_fp80 0xK3FFF8000000000000000 }
@vector = global <3 x i16> <i16 1, i16 2, i16 3>
@pointers = constant <2 x ptr> <ptr @wide, ptr inttoptr (i64 5 to ptr)>
@mixed = global [3 x i64] [i64 1, i64 ptrtoint (ptr getelementptr (i8, ptr @zeros, i64 -4) to i64), i64 0]
@relative = constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @string to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @f to i64), i64 ptrtoint (ptr getelementptr (i32, ptr @relative, i64 1) to i64)) to i32)
]
@vtable = constant ptr getelementptr inbounds inrange(-8, 16) ([3 x i64], ptr @mixed, i32 0, i32 1)

declare void @f()
