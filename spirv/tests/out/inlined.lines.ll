target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @"inlined"(ptr addrspace(1) %p22) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" !dbg !2 {
  call void @function.2(ptr addrspace(1) %p22), !dbg !3
  ret void, !dbg !3
}

define internal void @function.2(ptr addrspace(1) %p22) #0 alwaysinline !dbg !4 {
  br label %b23
b23:
  store i32 1, ptr addrspace(1) %p22, align 4, !dbg !12
  store i32 10, ptr addrspace(1) %p22, align 4, !dbg !15
  ret void, !dbg !15
}


attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!16, !17, !18}
!llvm.dbg.cu = !{!1}
!0 = !DIFile(filename: "SPIR-V", directory: "")
!1 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !0, emissionKind: LineTablesOnly)
!2 = distinct !DISubprogram(name: "inlined", file: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!3 = !DILocation(line: 0, column: 0, scope: !2)
!4 = distinct !DISubprogram(name: "function.2", file: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!5 = !DILocation(line: 0, column: 0, scope: !4)
!6 = !DIFile(filename: "app.cpp", directory: "")
!7 = !DILexicalBlockFile(scope: !4, file: !6, discriminator: 0)
!8 = !DILocation(line: 10, column: 1, scope: !7)
!9 = !DIFile(filename: "header.hpp", directory: "")
!10 = !DILexicalBlockFile(scope: !2, file: !9, discriminator: 0)
!11 = !DILocation(line: 20, column: 1, scope: !10, inlinedAt: !8)
!12 = !DILocation(line: 30, column: 1, scope: !10, inlinedAt: !11)
!13 = !DILexicalBlockFile(scope: !4, file: !9, discriminator: 0)
!14 = !DILocation(line: 30, column: 1, scope: !13)
!15 = !DILocation(line: 20, column: 1, scope: !7)
!16 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!17 = !{i32 2, !"Debug Info Version", i32 3}
!18 = !{i32 7, !"Dwarf Version", i32 5}

