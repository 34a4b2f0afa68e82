; The vector intrinsics that the differential tests cannot cover: those that `llc` fails on, and the
; forms of older versions of LLVM. The exit status names the check that failed.

@words = global <4 x i32> <i32 10, i32 20, i32 30, i32 40>
@bytes = global <8 x i8> <i8 1, i8 2, i8 3, i8 4, i8 5, i8 6, i8 7, i8 8>
@bits = global i8 6
@memory = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]

declare i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32>, <4 x i1>, i32)
declare <8 x i1> @llvm.experimental.vector.match.v8i8.v2i8(<8 x i8>, <2 x i8>, <8 x i1>)
declare <2 x i8> @llvm.experimental.vector.partial.reduce.add.v2i8.v8i8(<2 x i8>, <8 x i8>)
declare <4 x i32> @llvm.vector.splice.v4i32(<4 x i32>, <4 x i32>, i32)
declare <6 x i8> @llvm.vector.interleave3.v6i8(<2 x i8>, <2 x i8>, <2 x i8>)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, i32, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, i32, <4 x i1>)
declare void @exit(i32)

define internal void @expect(i32 %check, i128 %found, i128 %wanted) {
  %holds = icmp eq i128 %found, %wanted
  br i1 %holds, label %done, label %fail
fail:
  call void @exit(i32 %check)
  unreachable
done:
  ret void
}

define internal void @expect_words(i32 %check, <4 x i32> %found, <4 x i32> %wanted) {
  %a = bitcast <4 x i32> %found to i128
  %b = bitcast <4 x i32> %wanted to i128
  call void @expect(i32 %check, i128 %a, i128 %b)
  ret void
}

define i32 @main() {
  %words = load <4 x i32>, ptr @words
  %bytes = load <8 x i8>, ptr @bytes
  %bits = load i8, ptr @bits
  %nibble = trunc i8 %bits to i4
  %middle = bitcast i4 %nibble to <4 x i1>

  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %words, <4 x i1> %middle, i32 7)
  %last.wide = zext i32 %last to i128
  call void @expect(i32 1, i128 %last.wide, i128 30)
  %none = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %words, <4 x i1> zeroinitializer, i32 7)
  %none.wide = zext i32 %none to i128
  call void @expect(i32 2, i128 %none.wide, i128 7)

  %others = xor i8 %bits, -1
  %allowed = bitcast i8 %others to <8 x i1>
  %found = call <8 x i1> @llvm.experimental.vector.match.v8i8.v2i8(<8 x i8> %bytes, <2 x i8> <i8 8, i8 2>, <8 x i1> %allowed)
  %found.bits = bitcast <8 x i1> %found to i8
  %found.wide = zext i8 %found.bits to i128
  call void @expect(i32 3, i128 %found.wide, i128 128)

  %sums = call <2 x i8> @llvm.experimental.vector.partial.reduce.add.v2i8.v8i8(<2 x i8> <i8 50, i8 9>, <8 x i8> %bytes)
  %sum.0 = extractelement <2 x i8> %sums, i32 0
  %sum.1 = extractelement <2 x i8> %sums, i32 1
  %sum = add i8 %sum.0, %sum.1
  %sum.wide = zext i8 %sum to i128
  call void @expect(i32 4, i128 %sum.wide, i128 95)

  %ahead = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %words, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 1)
  call void @expect_words(i32 5, <4 x i32> %ahead, <4 x i32> <i32 20, i32 30, i32 40, i32 1>)
  %behind = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %words, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 -1)
  call void @expect_words(i32 6, <4 x i32> %behind, <4 x i32> <i32 40, i32 1, i32 2, i32 3>)

  %pair = load <2 x i8>, ptr @bytes
  %woven = call <6 x i8> @llvm.vector.interleave3.v6i8(<2 x i8> %pair, <2 x i8> <i8 3, i8 4>, <2 x i8> <i8 5, i8 6>)
  %woven.bits = bitcast <6 x i8> %woven to i48
  %woven.wide = zext i48 %woven.bits to i128
  call void @expect(i32 7, i128 %woven.wide, i128 u0x060402050301)

  %loaded = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr @memory, i32 4, <4 x i1> %middle, <4 x i32> %words)
  call void @expect_words(i32 8, <4 x i32> %loaded, <4 x i32> <i32 10, i32 2, i32 3, i32 40>)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %words, ptr @memory, i32 4, <4 x i1> %middle)
  %stored = load <4 x i32>, ptr @memory, align 4
  call void @expect_words(i32 9, <4 x i32> %stored, <4 x i32> <i32 1, i32 20, i32 30, i32 4>)
  %untouched = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr null, i32 4, <4 x i1> zeroinitializer, <4 x i32> %words)
  call void @expect_words(i32 10, <4 x i32> %untouched, <4 x i32> %words)
  ret i32 0
}
