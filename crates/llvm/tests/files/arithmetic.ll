; Operators, comparisons, conversions, addresses and memory.
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"

%pair = type { i8, i64 }
%nested = type { i32, [4 x %pair], <{ i8, i32 }> }

define i32 @integers(i32 %a, i32 %b) {
  %1 = add nsw i32 %a, 1
  %2 = sub nuw nsw i32 %1, %b
  %3 = mul i32 %2, -3
  %4 = udiv exact i32 %3, %b
  %5 = sdiv i32 %4, %b
  %6 = urem i32 %5, %b
  %7 = srem i32 %6, %b
  %8 = shl i32 %7, 2
  %9 = lshr i32 %8, %b
  %10 = ashr i32 %9, 31
  %11 = and i32 %10, 4294967295
  %12 = or disjoint i32 %11, %a
  %20 = xor i32 %12, %a
  icmp sle i32 7, %20
  %r = select i1 %21, i32 %a, i32 %20
  ret i32 %r
}

define i1 @floats(double %a, float %f) {
  %b = fpext float %f to double
  %1 = fadd fast double %a, %b
  %2 = fsub nnan ninf double %1, 1.5
  %3 = fmul double %2, %2
  %4 = fdiv double %3, %b
  %5 = frem double %4, %a
  %6 = fneg double %5
  %7 = fcmp nnan ult double %6, %a
  %8 = fcmp true double %6, %a
  %9 = and i1 %7, %8
  ret i1 %9
}

define ptr @conversions(i64 %a, ptr %p) {
  %1 = trunc nuw i64 %a to i7
  %2 = zext nneg i7 %1 to i128
  %3 = sitofp i128 %2 to x86_fp80
  %4 = fptrunc x86_fp80 %3 to half
  %5 = bitcast half %4 to i16
  %6 = uitofp i16 %5 to fp128
  %7 = fptoui fp128 %6 to i8
  %8 = sext i8 %7 to i32
  %9 = ptrtoint ptr %p to i32
  %10 = add i32 %8, %9
  %11 = inttoptr i32 %10 to ptr
  ret ptr %11
}

define void @addresses(ptr %p, i32 %i, i64 %n) {
  %slot = alloca %nested
  %many = alloca i16, i32 5, align 64
  %dynamic = alloca i32, i32 %i
  %field = getelementptr inbounds %nested, ptr %slot, i32 0, i32 2, i32 1
  store volatile i32 %i, ptr %field, align 1
  %element = getelementptr %nested, ptr %p, i64 %n, i32 1, i32 %i, i32 1
  %value = load i64, ptr %element
  %before = getelementptr i8, ptr %dynamic, i8 -1
  store i64 %value, ptr %before, align 2
  br label %later
later:
  %again = alloca [3 x i8]
  store ptr %again, ptr %many
  ret void
}

define i1 @atomics(ptr %p, i32 %a) {
  %1 = load atomic volatile i32, ptr %p acquire, align 8
  store atomic ptr %p, ptr %p syncscope("singlethread") release, align 8
  %2 = atomicrmw umax ptr %p, i32 %1 seq_cst
  %3 = atomicrmw volatile fadd ptr %p, float 1.0 monotonic, align 4
  fence acq_rel
  fence syncscope("singlethread") seq_cst
  %4 = cmpxchg weak ptr %p, i32 %2, i32 %a acq_rel monotonic
  %5 = extractvalue { i32, i1 } %4, 1
  ret i1 %5
}
; ---
target datalayout = "e-p:32:32-i64:64"

@table = global { i8, ptr } { i8 1, ptr @table }

define ptr @narrow(ptr %p, i64 %i) {
  %q = getelementptr ptr, ptr %p, i64 %i
  ret ptr %q
}
