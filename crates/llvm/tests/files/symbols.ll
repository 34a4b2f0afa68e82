; Linkage, visibility and the other properties of symbols; the lists that are not data.
source_filename = "symbols.c"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl answer"
module asm "answer: ret"

$unused = comdat any
$inline = comdat any
$apart = comdat nodeduplicate

define linkonce_odr hidden void @inline() unnamed_addr #0 comdat align 32 {
  ret void
}

@second = weak alias i8, getelementptr (i8, ptr @first, i64 2)
@first = protected alias i32, getelementptr (i8, ptr @"\01exact name", i64 4)
@picked = ifunc void (), ptr @resolver
@"\01exact name" = dso_local local_unnamed_addr global i64 1, section ".mine", comdat($apart), align 2
@0 = internal constant i8 1
@1 = constant ptr @0
@tentative = common global i32 0
@maybe = extern_weak hidden global i32
@elsewhere = available_externally constant i32 3
@errno = external thread_local(initialexec) global i32, align 4
@counter = internal thread_local global i32 1
@note = private constant [2 x i8] c"x\00", section "llvm.metadata"
@llvm.used = appending global [1 x ptr] [ptr @counter], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr @tentative], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @inline, ptr @"\01exact name" },
  { i32, ptr, ptr } { i32 101, ptr @direct, ptr null }
]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @inline, ptr null }]

declare void @direct() nonlazybind

define available_externally void @not_compiled() {
  ret void
}

define internal ptr @resolver() sspreq "target-cpu"="znver2" section ".text.early" {
  ret ptr @inline
}

attributes #0 = { sspstrong uwtable(sync) "probe-stack"="inline-asm" "target-cpu"="x86-64" "target-features"="+sse2,-avx" "use-soft-float"="false" }

!llvm.module.flags = !{!0, !1, !2}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 7, !"PIE Level", i32 0}
!2 = !{i32 1, !"target-abi", !"lp64d"}
!3 = !{i32 7, !"PIE Level", i32 2}
