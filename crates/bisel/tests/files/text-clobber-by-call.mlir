// flags: -run-pass=none
bisel.declare @g {function}
x86_func.func @f(%x: !x86.reg<rdi>) -> !x86.reg<rdi> {
  machine.call @g
  x86_func.return %x : !x86.reg<rdi>
}
