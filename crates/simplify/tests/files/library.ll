; rich combine
declare double @sqrt(double)
declare i32 @memcmp(ptr, ptr, i64)

define double @root(double %x) {
  %root = call double @sqrt(double %x)
  %sum = fadd double %root, %x
  ret double %sum
}

define double @not_the_library(double %x, ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 4) nobuiltin
  store i32 %order, ptr %a
  %root = call double @sqrt(double %x) nobuiltin
  ret double %root
}

define i32 @frozen_lane(i32 %x) {
  %vector = insertelement <4 x i32> poison, i32 %x, i32 0
  %frozen = freeze <4 x i32> %vector
  %lane = extractelement <4 x i32> %frozen, i32 1
  ret i32 %lane
}
