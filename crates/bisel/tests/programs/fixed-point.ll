; Checks fixed-point arithmetic, which rounds down.

declare i8 @llvm.smul.fix.i8(i8, i8, i32)
declare i8 @llvm.umul.fix.i8(i8, i8, i32)
declare i8 @llvm.smul.fix.sat.i8(i8, i8, i32)
declare i8 @llvm.umul.fix.sat.i8(i8, i8, i32)
declare i8 @llvm.sdiv.fix.i8(i8, i8, i32)
declare i8 @llvm.udiv.fix.i8(i8, i8, i32)
declare i8 @llvm.sdiv.fix.sat.i8(i8, i8, i32)
declare i8 @llvm.udiv.fix.sat.i8(i8, i8, i32)

define i32 @main() {
  %status0 = freeze i32 0
  %result1 = call i8 @llvm.smul.fix.i8(i8 -3, i8 5, i32 1)
  %right1 = icmp eq i8 %result1, -8
  %status1 = select i1 %right1, i32 %status0, i32 1
  %result2 = call i8 @llvm.umul.fix.i8(i8 200, i8 200, i32 8)
  %right2 = icmp eq i8 %result2, 156
  %status2 = select i1 %right2, i32 %status1, i32 2
  %result3 = call i8 @llvm.smul.fix.sat.i8(i8 100, i8 -100, i32 2)
  %right3 = icmp eq i8 %result3, -128
  %status3 = select i1 %right3, i32 %status2, i32 3
  %result4 = call i8 @llvm.umul.fix.sat.i8(i8 200, i8 200, i32 4)
  %right4 = icmp eq i8 %result4, 255
  %status4 = select i1 %right4, i32 %status3, i32 4
  %result5 = call i8 @llvm.umul.fix.sat.i8(i8 3, i8 5, i32 1)
  %right5 = icmp eq i8 %result5, 7
  %status5 = select i1 %right5, i32 %status4, i32 5
  %result6 = call i8 @llvm.sdiv.fix.i8(i8 -7, i8 8, i32 1)
  %right6 = icmp eq i8 %result6, -2
  %status6 = select i1 %right6, i32 %status5, i32 6
  %result7 = call i8 @llvm.sdiv.fix.i8(i8 6, i8 -4, i32 1)
  %right7 = icmp eq i8 %result7, -3
  %status7 = select i1 %right7, i32 %status6, i32 7
  %result8 = call i8 @llvm.udiv.fix.i8(i8 200, i8 100, i32 4)
  %right8 = icmp eq i8 %result8, 32
  %status8 = select i1 %right8, i32 %status7, i32 8
  %result9 = call i8 @llvm.sdiv.fix.sat.i8(i8 -128, i8 -1, i32 3)
  %right9 = icmp eq i8 %result9, 127
  %status9 = select i1 %right9, i32 %status8, i32 9
  %result10 = call i8 @llvm.udiv.fix.sat.i8(i8 200, i8 1, i32 4)
  %right10 = icmp eq i8 %result10, 255
  %status10 = select i1 %right10, i32 %status9, i32 10
  ret i32 %status10
}
