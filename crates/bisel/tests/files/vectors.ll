; flags: -mtriple=x86_64
; flags: -mtriple=x86_64 -mattr=+avx2
; flags: -mtriple=aarch64
; A comparison feeds the mask's bits directly, and a short vector is read and written exactly.
define i32 @matches(ptr %text, i8 %wanted) {
  %bytes = load <32 x i8>, ptr %text, align 1
  %first = insertelement <32 x i8> poison, i8 %wanted, i32 0
  %all = shufflevector <32 x i8> %first, <32 x i8> poison, <32 x i32> zeroinitializer
  %equal = icmp eq <32 x i8> %bytes, %all
  %bits = bitcast <32 x i1> %equal to i32
  ret i32 %bits
}

define void @double_three(ptr %p) {
  %old = load <3 x float>, ptr %p, align 4
  %new = fadd <3 x float> %old, %old
  store <3 x float> %new, ptr %p, align 4
  ret void
}
