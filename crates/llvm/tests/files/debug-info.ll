; Metadata is skipped. There is enough of it for the bitcode to have an index.
@g = global i32 1, !dbg !10, !kind !{!"a } string"}

declare !dbg !9 void @declared()

define i32 @f(i32 %x) !dbg !5 {
entry:
  %slot = alloca i32, align 4, !note !{}
  #dbg_declare(ptr %slot, !7, !DIExpression(), !8)
  store i32 %x, ptr %slot, align 4, !dbg !8, !note !{!"; {"}
  call void @declared(), !dbg !8
  #dbg_value(!DIArgList(i32 %x, i32 1), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !8)
  br label %next, !dbg !8
next:
  %y = phi i32 [ %x, %entry ], !dbg !8
  %p = getelementptr i8, ptr %slot, i32 %y, !dbg !8
  %z = load i32, ptr %p, !dbg !8
  ret i32 %z, !dbg !DILocation(line: 3, scope: !5)
  uselistorder ptr %slot, { 1, 0 }
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4}
!padding = !{!20, !21, !22, !23, !24, !25, !26, !27, !28, !29, !30, !31, !32, !33, !34, !35, !36, !37, !38, !39}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, globals: !{!10})
!1 = !DIFile(filename: "a(.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 8, !"PIC Level", i32 2}
!4 = !{i32 7, !"PIE Level", i32 2}
!5 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{!6}), spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "x", scope: !5, type: !6)
!8 = !DILocation(line: 2, column: 1, scope: !5)
!9 = !DISubprogram(name: "declared", spFlags: DISPFlagOptimized, type: !DISubroutineType(types: !{null}))
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "g", scope: !0, type: !6, isDefinition: true)
!20 = !{i8 20} !21 = !{i8 21} !22 = !{i8 22} !23 = !{i8 23} !24 = !{i8 24}
!25 = !{i8 25} !26 = !{i8 26} !27 = !{i8 27} !28 = !{i8 28} !29 = !{i8 29}
!30 = !{i8 30} !31 = !{i8 31} !32 = !{i8 32} !33 = !{i8 33} !34 = !{i8 34}
!35 = !{i8 35} !36 = !{i8 36} !37 = !{i8 37} !38 = !{i8 38} !39 = !{i8 39}
