; Checks the `atomicrmw` operations that wrap around, saturate or pass a NaN on.

define i1 @uinc_wrap(i16 %old, i16 %operand, i16 %new) {
  %cell = alloca i16, align 4
  store i16 %old, ptr %cell
  %seen = atomicrmw uinc_wrap ptr %cell, i16 %operand seq_cst
  %left = load i16, ptr %cell
  %gave_old = icmp eq i16 %seen, %old
  %left_new = icmp eq i16 %left, %new
  %right = and i1 %gave_old, %left_new
  ret i1 %right
}

define i1 @udec_wrap(i16 %old, i16 %operand, i16 %new) {
  %cell = alloca i16, align 4
  store i16 %old, ptr %cell
  %seen = atomicrmw udec_wrap ptr %cell, i16 %operand seq_cst
  %left = load i16, ptr %cell
  %gave_old = icmp eq i16 %seen, %old
  %left_new = icmp eq i16 %left, %new
  %right = and i1 %gave_old, %left_new
  ret i1 %right
}

define i1 @usub_cond(i16 %old, i16 %operand, i16 %new) {
  %cell = alloca i16, align 4
  store i16 %old, ptr %cell
  %seen = atomicrmw usub_cond ptr %cell, i16 %operand seq_cst
  %left = load i16, ptr %cell
  %gave_old = icmp eq i16 %seen, %old
  %left_new = icmp eq i16 %left, %new
  %right = and i1 %gave_old, %left_new
  ret i1 %right
}

define i1 @usub_sat(i16 %old, i16 %operand, i16 %new) {
  %cell = alloca i16, align 4
  store i16 %old, ptr %cell
  %seen = atomicrmw usub_sat ptr %cell, i16 %operand seq_cst
  %left = load i16, ptr %cell
  %gave_old = icmp eq i16 %seen, %old
  %left_new = icmp eq i16 %left, %new
  %right = and i1 %gave_old, %left_new
  ret i1 %right
}

define i32 @main() {
  %all0 = freeze i1 true
  %case0 = call i1 @uinc_wrap(i16 4, i16 5, i16 5)
  %all1 = and i1 %all0, %case0
  %case1 = call i1 @uinc_wrap(i16 5, i16 5, i16 0)
  %all2 = and i1 %all1, %case1
  %case2 = call i1 @uinc_wrap(i16 -1, i16 5, i16 0)
  %all3 = and i1 %all2, %case2
  %case3 = call i1 @udec_wrap(i16 0, i16 5, i16 5)
  %all4 = and i1 %all3, %case3
  %case4 = call i1 @udec_wrap(i16 5, i16 5, i16 4)
  %all5 = and i1 %all4, %case4
  %case5 = call i1 @udec_wrap(i16 6, i16 5, i16 5)
  %all6 = and i1 %all5, %case5
  %case6 = call i1 @udec_wrap(i16 0, i16 -1, i16 -1)
  %all7 = and i1 %all6, %case6
  %case7 = call i1 @usub_cond(i16 4, i16 5, i16 4)
  %all8 = and i1 %all7, %case7
  %case8 = call i1 @usub_cond(i16 5, i16 5, i16 0)
  %all9 = and i1 %all8, %case8
  %case9 = call i1 @usub_sat(i16 4, i16 5, i16 0)
  %all10 = and i1 %all9, %case9
  %case10 = call i1 @usub_sat(i16 -1, i16 5, i16 -6)
  %all11 = and i1 %all10, %case10
  %cell = alloca float
  store float 1.0, ptr %cell
  atomicrmw fminimum ptr %cell, float -2.0 seq_cst
  %least = atomicrmw fmaximum ptr %cell, float 0x7FF8000000000000 seq_cst
  %left = load float, ptr %cell
  %is_least = fcmp oeq float %least, -2.0
  %is_nan = fcmp uno float %left, %left
  %floats = and i1 %is_least, %is_nan
  %right = and i1 %all11, %floats
  %status = select i1 %right, i32 0, i32 1
  ret i32 %status
}
