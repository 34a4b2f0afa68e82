; Checks that a million guaranteed tail calls, direct and indirect, use no stack and permute their register arguments correctly.

@target = global ptr @ping, align 8

define i64 @ping(i32 %n, i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, double %f0, double %f1, double %f2, double %f3) noinline {
entry:
  %end = icmp eq i32 %n, 0
  br i1 %end, label %done, label %on
on:
  %m = sub i32 %n, 1
  %new = add i64 %a0, %a4
  %r = musttail call i64 @pong(i32 %m, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %new, double %f1, double %f2, double %f3, double %f0)
  ret i64 %r
done:
  %b0 = bitcast double %f0 to i64
  %b1 = bitcast double %f1 to i64
  %b2 = bitcast double %f2 to i64
  %b3 = bitcast double %f3 to i64
  %h0 = call i64 @mix(i64 0, i64 %a0)
  %h1 = call i64 @mix(i64 %h0, i64 %a1)
  %h2 = call i64 @mix(i64 %h1, i64 %a2)
  %h3 = call i64 @mix(i64 %h2, i64 %a3)
  %h4 = call i64 @mix(i64 %h3, i64 %a4)
  %h5 = call i64 @mix(i64 %h4, i64 %b0)
  %h6 = call i64 @mix(i64 %h5, i64 %b1)
  %h7 = call i64 @mix(i64 %h6, i64 %b2)
  %h8 = call i64 @mix(i64 %h7, i64 %b3)
  ret i64 %h8
}

; Has a frame and saved registers to release before its indirect jump.
define i64 @pong(i32 %n, i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, double %f0, double %f1, double %f2, double %f3) noinline {
  %scratch = alloca [64 x i8], align 32
  store volatile i64 %a1, ptr %scratch, align 8
  %new = call i64 @mix(i64 %a0, i64 1)
  %to = load volatile ptr, ptr @target, align 8
  %r = musttail call i64 %to(i32 %n, i64 %a4, i64 %a3, i64 %a2, i64 %a1, i64 %new, double %f0, double %f1, double %f2, double %f3)
  ret i64 %r
}

define i32 @main() {
  %r1 = call i64 @ping(i32 0, i64 1, i64 2, i64 3, i64 4, i64 5, double 0.5, double 1.5, double 2.5, double 3.5)
  call void @expect(i32 1, i64 %r1, i64 -2246321039555673017)
  %r2 = call i64 @ping(i32 1, i64 1, i64 2, i64 3, i64 4, i64 5, double 0.5, double 1.5, double 2.5, double 3.5)
  call void @expect(i32 2, i64 %r2, i64 -3494871105223909649)
  %r3 = call i64 @ping(i32 2, i64 1, i64 2, i64 3, i64 4, i64 5, double 0.5, double 1.5, double 2.5, double 3.5)
  call void @expect(i32 3, i64 %r3, i64 4113025433940442710)
  %r4 = call i64 @ping(i32 500001, i64 1, i64 2, i64 3, i64 4, i64 5, double 0.5, double 1.5, double 2.5, double 3.5)
  call void @expect(i32 4, i64 %r4, i64 2893375771108813965)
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
