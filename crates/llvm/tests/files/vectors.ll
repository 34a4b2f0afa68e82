; Vectors, of pointers and of odd integers too.
@g = external global i32

define <3 x i32> @lanes(<2 x i32> %a, i8 %i) {
  %1 = add <2 x i32> %a, <i32 1, i32 poison>
  %2 = icmp ult <2 x i32> %1, splat (i32 9)
  %3 = select <2 x i1> %2, <2 x i32> %1, <2 x i32> zeroinitializer
  %4 = extractelement <2 x i32> %3, i8 %i
  %5 = insertelement <2 x i32> <i32 undef, i32 undef>, i32 %4, i1 true
  %6 = shufflevector <2 x i32> %5, <2 x i32> %a, <3 x i32> <i32 3, i32 poison, i32 1>
  %7 = shufflevector <3 x i32> %6, <3 x i32> poison, <3 x i32> zeroinitializer
  ret <3 x i32> %7
}

define void @constants(ptr %p) {
  store <4 x i1> <i1 true, i1 false, i1 true, i1 true>, ptr %p
  store <3 x i3> <i3 1, i3 -1, i3 4>, ptr %p
  store <2 x float> <float 1.0, float -2.0>, ptr %p
  store <2 x i128> <i128 1, i128 -2>, ptr %p
  store <2 x ptr> <ptr null, ptr @g>, ptr %p
  ret void
}

define <2 x i64> @addresses(ptr %p, <2 x i32> %i, i16 %j) {
  %1 = getelementptr { i8, [3 x i32] }, ptr %p, <2 x i32> %i, <2 x i32> <i32 1, i32 1>, i16 %j
  %2 = getelementptr i64, <2 x ptr> %1, i64 -1
  %3 = ptrtoint <2 x ptr> %2 to <2 x i64>
  ret <2 x i64> %3
}
