; Sections, linkage, and how each relocation model refers to symbols.
; flags: -mtriple=x86_64 -relocation-model=pic
; flags: -mtriple=x86_64 -relocation-model=static -data-sections

$shared = comdat any
@own = dso_local global i32 1
@theirs = external global i32
@maybe = extern_weak hidden global i32
@text = private unnamed_addr constant [3 x i8] c"hi\00"
@pointers = constant [2 x ptr] [ptr @text, ptr getelementptr (i8, ptr @theirs, i64 4)]
@zeros = internal global [100 x i8] zeroinitializer, align 64
@shared = linkonce_odr global i8 2, comdat
@counter = dso_local thread_local global i32 0

define void @refer(ptr %out) {
  store volatile ptr @own, ptr %out
  store volatile ptr getelementptr (i8, ptr @theirs, i64 8), ptr %out
  store volatile ptr @maybe, ptr %out
  store volatile ptr @zeros, ptr %out
  store volatile ptr @counter, ptr %out
  ret void
}
