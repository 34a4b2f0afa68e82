; rich clean-up combine
declare void @use(ptr)

define i32 @variables(i32 %x) !dbg !3 {
entry:
  %n = alloca i32
  %pair = alloca { i32, i32 }
  %kept = alloca i32
  %unread = alloca i32
  store i32 %x, ptr %n
  #dbg_declare(ptr %n, !4, !DIExpression(), !8)
  #dbg_declare(ptr %pair, !5, !DIExpression(), !8)
  #dbg_declare(ptr %kept, !6, !DIExpression(), !8)
  #dbg_declare(ptr %unread, !7, !DIExpression(), !8)
  %high = getelementptr i32, ptr %pair, i64 1
  store i32 %x, ptr %pair
  store i32 2, ptr %high
  store i32 0, ptr %unread
  %c = icmp ne i32 %x, 0
  br i1 %c, label %then, label %end
then:
  call void @use(ptr %kept), !dbg !8
  %square = mul i32 %x, %x
  store i32 %square, ptr %unread
  store i32 3, ptr %high
  br label %end
end:
  %r = load i32, ptr %high
  ret i32 %r
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "variables", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "n", arg: 1, scope: !3)
!5 = !DILocalVariable(name: "pair", scope: !3)
!6 = !DILocalVariable(name: "kept", scope: !3)
!7 = !DILocalVariable(name: "unread", scope: !3)
!8 = !DILocation(line: 1, scope: !3)
