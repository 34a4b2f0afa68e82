; flags: -mtriple=wasm32-wasi
; flags: -mtriple=wasm32-wasi -mattr=+tail-call
; flags: -mtriple=wasm32-wasi -relocation-model=pic
; flags: -mtriple=wasm32-wasi -target-abi=experimental-mv
; flags: -mtriple=wasm32-wasi -O2 -print-after-all
; flags: -mtriple=wasm32-unknown-emscripten
; flags: -mtriple=wasm64-wasi

define void @forever() {
  musttail call void @forever()
  ret void
}

define void @assembly() {
  call void asm sideeffect "nop", ""()
  ret void
}
