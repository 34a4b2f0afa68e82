// flags: -run-pass=none
riscv_func.func @f(%x: !riscv.reg) {
  %y = riscv.addi %x, 4096 : (!riscv.reg) -> !riscv.reg
  riscv_func.return
}
