// Pins are kept, and what is free is allocated around them.
// flags: -mattr=-c
riscv_func.func @f(%p: !riscv.reg<a0>, %k: !riscv.reg) {
  %old = riscv.lw %p, 4 : (!riscv.reg<a0>) -> !riscv.reg<t2>
  %new = riscv.xor %old, %k : (!riscv.reg<t2>, !riscv.reg) -> !riscv.reg<s3>
  riscv.sw %p, %new, 8 : (!riscv.reg<a0>, !riscv.reg<s3>) -> ()
  riscv_func.return
}
