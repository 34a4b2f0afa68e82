// flags: -mtriple=riscv64 -start-after=legalize
bisel.func @f(%x: f64) -> f64 {
  %y = bisel.sin %x : f64
  bisel.return %y : f64
}
