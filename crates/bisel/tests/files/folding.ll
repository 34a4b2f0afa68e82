; Addresses, immediates, loads and comparisons fold into their users, but no load moves past a store.
; flags: -mtriple=x86_64
; flags: -mtriple=aarch64
; flags: -mtriple=riscv64

define i64 @element(ptr %base, i64 %index, i64 %scale) {
  %at = getelementptr { i32, i32 }, ptr %base, i64 %index, i32 1
  %field = load i32, ptr %at
  %wide = sext i32 %field to i64
  %product = mul i64 %wide, %scale
  %sum = add i64 %index, %product
  ret i64 %sum
}

define i32 @before_the_store(ptr %p, ptr %q, i32 %x) {
  %old = load i32, ptr %p
  store i32 0, ptr %q
  %sum = add i32 %x, %old
  %unused = sdiv i32 %sum, %x
  ret i32 %sum
}
