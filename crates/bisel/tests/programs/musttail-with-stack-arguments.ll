; Checks guaranteed tail calls whose stack arguments are permuted, so outgoing ones overwrite incoming ones that are still needed.

@target = global ptr @ping, align 8

define i64 @ping(i32 %n, i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, i64 %a10, double %f0, double %f1, double %f2, double %f3, double %f4, double %f5, double %f6, double %f7, double %f8, double %f9) noinline {
entry:
  %end = icmp eq i32 %n, 0
  br i1 %end, label %done, label %on
on:
  %m = sub i32 %n, 1
  %new = add i64 %a0, %a10
  %r = musttail call i64 @pong(i32 %m, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, i64 %a10, i64 %new, double %f1, double %f2, double %f3, double %f4, double %f5, double %f6, double %f7, double %f8, double %f9, double %f0)
  ret i64 %r
done:
  %b0 = bitcast double %f0 to i64
  %b1 = bitcast double %f1 to i64
  %b2 = bitcast double %f2 to i64
  %b3 = bitcast double %f3 to i64
  %b4 = bitcast double %f4 to i64
  %b5 = bitcast double %f5 to i64
  %b6 = bitcast double %f6 to i64
  %b7 = bitcast double %f7 to i64
  %b8 = bitcast double %f8 to i64
  %b9 = bitcast double %f9 to i64
  %h0 = call i64 @mix(i64 0, i64 %a0)
  %h1 = call i64 @mix(i64 %h0, i64 %a1)
  %h2 = call i64 @mix(i64 %h1, i64 %a2)
  %h3 = call i64 @mix(i64 %h2, i64 %a3)
  %h4 = call i64 @mix(i64 %h3, i64 %a4)
  %h5 = call i64 @mix(i64 %h4, i64 %a5)
  %h6 = call i64 @mix(i64 %h5, i64 %a6)
  %h7 = call i64 @mix(i64 %h6, i64 %a7)
  %h8 = call i64 @mix(i64 %h7, i64 %a8)
  %h9 = call i64 @mix(i64 %h8, i64 %a9)
  %h10 = call i64 @mix(i64 %h9, i64 %a10)
  %h11 = call i64 @mix(i64 %h10, i64 %b0)
  %h12 = call i64 @mix(i64 %h11, i64 %b1)
  %h13 = call i64 @mix(i64 %h12, i64 %b2)
  %h14 = call i64 @mix(i64 %h13, i64 %b3)
  %h15 = call i64 @mix(i64 %h14, i64 %b4)
  %h16 = call i64 @mix(i64 %h15, i64 %b5)
  %h17 = call i64 @mix(i64 %h16, i64 %b6)
  %h18 = call i64 @mix(i64 %h17, i64 %b7)
  %h19 = call i64 @mix(i64 %h18, i64 %b8)
  %h20 = call i64 @mix(i64 %h19, i64 %b9)
  ret i64 %h20
}

; Has a frame and saved registers to release before its indirect jump.
define i64 @pong(i32 %n, i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, i64 %a10, double %f0, double %f1, double %f2, double %f3, double %f4, double %f5, double %f6, double %f7, double %f8, double %f9) noinline {
  %scratch = alloca [64 x i8], align 32
  store volatile i64 %a1, ptr %scratch, align 8
  %new = call i64 @mix(i64 %a0, i64 1)
  %to = load volatile ptr, ptr @target, align 8
  %r = musttail call i64 %to(i32 %n, i64 %a10, i64 %a9, i64 %a8, i64 %a7, i64 %a6, i64 %a5, i64 %a4, i64 %a3, i64 %a2, i64 %a1, i64 %new, double %f0, double %f1, double %f2, double %f3, double %f4, double %f5, double %f6, double %f7, double %f8, double %f9)
  ret i64 %r
}

define i32 @main() {
  %r1 = call i64 @ping(i32 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, double 0.5, double 1.5, double 2.5, double 3.5, double 4.5, double 5.5, double 6.5, double 7.5, double 8.5, double 9.5)
  call void @expect(i32 1, i64 %r1, i64 5161075709592090679)
  %r2 = call i64 @ping(i32 1, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, double 0.5, double 1.5, double 2.5, double 3.5, double 4.5, double 5.5, double 6.5, double 7.5, double 8.5, double 9.5)
  call void @expect(i32 2, i64 %r2, i64 5833573861205528528)
  %r3 = call i64 @ping(i32 2, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, double 0.5, double 1.5, double 2.5, double 3.5, double 4.5, double 5.5, double 6.5, double 7.5, double 8.5, double 9.5)
  call void @expect(i32 3, i64 %r3, i64 -1694966378277232541)
  %r4 = call i64 @ping(i32 500001, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, double 0.5, double 1.5, double 2.5, double 3.5, double 4.5, double 5.5, double 6.5, double 7.5, double 8.5, double 9.5)
  call void @expect(i32 4, i64 %r4, i64 -9149347701987849786)
  %status = load volatile i32, ptr @failed, align 4
  ret i32 %status
}

define i64 @mix(i64 %h, i64 %v) noinline {
  %a = xor i64 %h, %v
  %b = mul i64 %a, 6364136223846793005
  %c = add i64 %b, 1
  %d = lshr i64 %c, 29
  %e = xor i64 %c, %d
  ret i64 %e
}

; Remembers the number of the first check that fails.
@failed = internal global i32 0, align 4
define void @expect(i32 %check, i64 %got, i64 %want) noinline {
entry:
  %same = icmp eq i64 %got, %want
  br i1 %same, label %done, label %wrong
wrong:
  %old = load volatile i32, ptr @failed, align 4
  %first = icmp eq i32 %old, 0
  br i1 %first, label %record, label %done
record:
  store volatile i32 %check, ptr @failed, align 4
  br label %done
done:
  ret void
}
