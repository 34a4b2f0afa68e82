// flags: -run-pass=none
x86_func.func @f(%x: !x86.reg<rdi>) {
  %y = x86.lea.i64 %x, #machine.mem<base + 1> : (!x86.reg<rdi>) -> !x86.reg<rsp>
  x86_func.return
}
