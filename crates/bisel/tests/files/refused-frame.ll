; flags: -mtriple=x86_64
define void @f(ptr %out) {
  %huge = alloca [3000000000 x i8]
  store ptr %huge, ptr %out
  ret void
}
