; Each of these modules is wrong, and the error says where and why.
int main(void) { return 0; }
; ---
define i64 @f(i64 %v, ptr %p) {
  ret i64 %missing
}
; ---
define i64 @f(i64 %v, ptr %p) {
  br label %missing
}
; ---
define i64 @f(i64 %v, ptr %p) {
  ret i64 ptrtoint (ptr @missing to i64)
}
; ---
@g = global ptr @missing
; ---
@g = external global %missing
; ---
@g = global i8 0, comdat
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = add i32 %v, 1
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  ret i32 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = fadd i64 %v, %v
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = zext i64 %v to i32
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = load i8, i64 %v
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  br label %b
a:
  ret i64 %x
b:
  %x = add i32 1, 1
  br label %a
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = add i64 %v, 1
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = frobnicate i64 %v
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = add i64 %y, 1
  %y = add i64 %x, 1
  ret i64 %x
}
; ---
define i64 @f(i64 %v, ptr %p) {
  br i1 true, label %a, label %b
a:
  br label %b
b:
  %x = phi i64 [1, %a]
  ret i64 %x
}
; ---
define i64 @f(i64 %v, ptr %p) {
  br i1 true, label %a, label %b
a:
  %x = add i64 %v, 1
  br label %b
b:
  ret i64 %x
}
; ---
define i64 @f(i64 %v, ptr %p) {
  br label %a
a:
  %y = add i64 %v, 1
  %x = phi i64 [1, %0]
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
entry:
  br label %entry
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %v = add i64 1, 1
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  br label %a
a:
  br label %a
a:
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  ret i64 0
}
define i64 @f(i64 %v, ptr %p) {
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = store i8 0, ptr %p
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  switch i8 0, label %a [ i8 -1, label %a i8 255, label %a ]
a:
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = getelementptr { i8 }, ptr %p, i32 0, i32 1
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = extractvalue { i8 } undef, 1
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  %x = shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 2>
  ret i64 0
}
; ---
define i64 @f(i64 %v, ptr %p) {
  call void (i8) %p()
  ret i64 0
}
; ---
declare i32 @llvm.ctpop.i32(i64)
define i64 @f(i64 %v, ptr %p) {
  %x = call i32 @llvm.ctpop.i32(i64 %v)
  ret i64 0
}
; ---
declare void @g()
define i64 @f() personality ptr @g {
  invoke void @g() to label %a unwind label %b
a:
  ret i64 0
b:
  ret i64 0
}
; ---
%t = type { i8, %t }
@g = global %t zeroinitializer
; ---
@g = global [2 x i8] [i8 1]
; ---
@g = global { i8 } { i16 1 }
; ---
@g = global float 0.1
; ---
@g = global i8 0, align 3
; ---
@a = alias i8, ptr @b
@b = alias i8, ptr @a
; ---
@g = global ptr blockaddress(@f, %missing)
define i64 @f(i64 %v, ptr %p) {
  ret i64 0
}
; ---
@g = constant [1 x i8] c"a
; ---
define void @f() {
  ret void
