; The 16-bit floats need no runtime library, and nothing is rounded twice on its way to them.
@just_above_a_tie = global i64 1157425104234217473 ; 2^60 + 2^52 + 1
@tiny = global bfloat 0xR0D80
@small = global double 0x3E60000000000001 ; just over half of the least half

define i32 @main() {
  %integer = load i64, ptr @just_above_a_tie
  %converted = sitofp i64 %integer to bfloat
  %first = bitcast bfloat %converted to i16
  %one = icmp ne i16 %first, u0x5D81

  ; 17 times 17 is a tie, which the addend decides.
  %addend = load bfloat, ptr @tiny
  %fused = call bfloat @llvm.fma.bf16(bfloat 0xR4188, bfloat 0xR4188, bfloat %addend)
  %second = bitcast bfloat %fused to i16
  %two = icmp ne i16 %second, u0x4391

  %double = load double, ptr @small
  %half = fptrunc double %double to half
  %single = fpext half %half to float
  %three = fcmp une float %single, 0x3E70000000000000

  %last = select i1 %three, i32 3, i32 0
  %later = select i1 %two, i32 2, i32 %last
  %status = select i1 %one, i32 1, i32 %later
  ret i32 %status
}

declare bfloat @llvm.fma.bf16(bfloat, bfloat, bfloat)
