; Each of these modules is valid, and is refused by name in both formats.
target datalayout = "E"
; ---
@g = addrspace(1) global i8 0
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = load ptr addrspace(256), ptr %p
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = load <vscale x 2 x i64>, ptr %p
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = load ppc_fp128, ptr %p
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  call preserve_mostcc void %p()
  ret i64 0
}
; ---
define win64cc i64 @f() {
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  call void %p(i64 inreg %v)
  ret i64 0
}
; ---
define i64 @f(ptr swiftself %p) {
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = alloca inalloca i8
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  call void %p() [ "deopt"() ]
  ret i64 0
}
; ---
define i64 @f() gc "shadow-stack" {
  ret i64 0
}
; ---
define i64 @f() prefix i8 1 {
  ret i64 0
}
; ---
define i64 @f() "split-stack" {
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = load atomic i64, ptr %p seq_cst, align 4
  ret i64 0
}
; ---
@t = thread_local global i8 0
@g = global ptr @t
; ---
@g = global i64 xor (i64 ptrtoint (ptr @g to i64), i64 1)
; ---
@g = appending global [1 x i8] c"a"
; ---
define coldcc void @f() {
  ret void
}
