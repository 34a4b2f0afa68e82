; A dense run becomes a table, and the rest is searched.
; flags: -mtriple=x86_64
; flags: -mtriple=aarch64
; flags: -mtriple=riscv64

define i32 @classify(i32 %x) {
  switch i32 %x, label %other [
    i32 20, label %even  i32 21, label %odd  i32 22, label %even  i32 25, label %odd  i32 9000, label %even
  ]
even:
  ret i32 0
odd:
  ret i32 1
other:
  ret i32 2
}
