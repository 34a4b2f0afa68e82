// The second turn of the loop would read what the first has overwritten.
// flags: -run-pass=none
riscv_func.func @f(%p: !riscv.reg<a0>, %limit: !riscv.reg<a1>) {
  machine.jump ^test
^test:
  riscv.branch %limit, "eq", ^done, ^step : (!riscv.reg<a1>) -> ()
^step:
  %word = riscv.lw %p, 0 : (!riscv.reg<a0>) -> !riscv.reg<a1>
  machine.jump ^test
^done:
  riscv_func.return
}
