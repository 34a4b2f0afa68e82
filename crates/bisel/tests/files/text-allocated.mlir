// The stored format of allocated machine SSA. The two copies of %v0 in rdx meet in an argument.
// flags: -run-pass=none
x86_func.func @f(%v0: !x86.reg<rdi>, %v1: !x86.reg<rsi>) -> !x86.reg<rax> attributes {
  stage = "allocated", features = "sse,sse2", slots = [{size = 8, align = 8, kind = "spill"}]
} {
  %v0_1 = machine.copy %v0, i64 : (!x86.reg<rdi>) -> !machine.slot<0>
  x86.cmp.i64 %v1, #machine.mem<base + -8>, 0 : (!x86.reg<rsi>) -> ()
  x86.jcc "e", ^b1, ^b2 {probabilities = [0.25, 0.75]}
^b1:
  %v0_2 = machine.copy %v0, i64 : (!x86.reg<rdi>) -> !x86.reg<rdx>
  machine.jump ^b3(%v0_2 : !x86.reg<rdx>)
^b2:
  machine.call @f {params = [], results = []}
  %v0_3 = machine.copy %v0_1, i64 : (!machine.slot<0>) -> !x86.reg<rdx>
  machine.jump ^b3(%v0_3 : !x86.reg<rdx>)
^b3(%v0_4: !x86.reg<rdx>):
  machine.block {merged = 1, frequency = 2.5}
  %v2 = x86.lea.i64 %v0_4, %v0_4, #machine.mem<base + index * 2 + 1> : (!x86.reg<rdx>, !x86.reg<rdx>) -> !x86.reg<rax>
  x86_func.return %v2 : !x86.reg<rax>
}
