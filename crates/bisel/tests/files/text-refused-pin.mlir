// flags: -run-pass=none
x86_func.func @f(%x: !x86.reg<rdi>) -> !x86.reg<rbp> {
  %y = x86.not.i64 %x : (!x86.reg<rdi>) -> !x86.reg<rbp>
  x86_func.return %y : !x86.reg<rbp>
}
