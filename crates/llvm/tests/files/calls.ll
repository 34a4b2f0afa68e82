; What a call keeps for the calling convention.
%big = type { i64, [3 x i32] }

declare signext i8 @narrow(i1 zeroext, i16 signext)
declare void @by_value(ptr sret(%big), ptr byval(%big) align 16, ptr byval(i16))
declare i32 @printf(ptr noundef, ...)
declare i32 @setjmp(ptr) #0
declare fastcc void @fast(ptr nest, [2 x float] alignstack(8))
declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_copy.p0(ptr, ptr)
declare void @llvm.va_end.p0(ptr)

define internal coldcc zeroext i1 @caller(ptr noalias align 8 dereferenceable(32) %p, ptr %f) {
  %1 = call i8 @narrow(i1 true, i16 -2)
  %2 = tail call range(i8 0, 4) zeroext i8 %f(i8 signext %1) nounwind memory(argmem: read)
  notail call void @by_value(ptr %p, ptr %p, ptr %p)
  %3 = call i32 (ptr, ...) @printf(ptr null, double 2.0, { i8, i8 } undef, ptr byval(%big) %p)
  %4 = call i32 @setjmp(ptr %p)
  call cc 8 void @fast(ptr %p, [2 x float] zeroinitializer)
  ; The types differ from the declaration's, so its attributes do not apply.
  call void @narrow(i8 %2)
  %5 = call nnan float %f() #0
  ret i1 false
}

define i32 @forward(i32 %x) {
  %r = musttail call i32 @forward(i32 %x)
  ret i32 %r
}

define double @variadic({ i32, i32 } %named, ...) {
  %list = alloca [24 x i8], align 16
  %copy = alloca [24 x i8], align 16
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %x = va_arg ptr %copy, double
  call void @llvm.va_end.p0(ptr %list)
  ret double %x
}

define i64 @assembly(i64 %x) {
  call void asm sideeffect "nop\0A", "~{memory}"()
  %1 = call { i64, i32 } asm inteldialect "mov $0, $2", "=r,=r,r"(i64 %x)
  %2 = extractvalue { i64, i32 } %1, 0
  ret i64 %2
}

attributes #0 = { nounwind returns_twice }
