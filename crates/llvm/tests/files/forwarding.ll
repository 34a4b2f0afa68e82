; A load takes the value that was just stored in its slot, unless anything may have changed it.
declare void @escape(ptr)

define i32 @forwarded(i32 %x, i32 %y) {
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %v = load i32, ptr %a
  ret i32 %v
}

define i32 @after_other_effects(i32 %x, ptr %p) {
  %a = alloca i32
  store i32 %x, ptr %a
  call void @escape(ptr %a)
  %called = load i32, ptr %a
  store i32 %called, ptr %a
  store i32 0, ptr %p
  %aliased = load i32, ptr %a
  store i32 %aliased, ptr %a
  br label %next
next:
  %later = load i32, ptr %a
  ret i32 %later
}

define i8 @another_access(i32 %x, i8 %y) {
  %a = alloca i32
  %second = getelementptr i8, ptr %a, i64 1
  store i32 %x, ptr %a
  store i8 %y, ptr %second
  %overlapped = load i32, ptr %a
  store i32 %overlapped, ptr %a
  %volatile = load volatile i32, ptr %a
  store i32 %volatile, ptr %a
  %narrow = load i8, ptr %a
  ret i8 %narrow
}
