target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @inlined(ptr addrspace(1) %v1) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" !dbg !2 {
b0:
  br label %b1, !dbg !3
b1:
  call void @function.2(ptr addrspace(1) %v1), !dbg !3
  ret void, !dbg !3
}

define internal void @function.2(ptr addrspace(1) %v1) #0 norecurse alwaysinline !dbg !4 {
b0:
  br label %b1, !dbg !5
b1:
  store i32 1, ptr addrspace(1) %v1, align 4, !dbg !12
  store i32 10, ptr addrspace(1) %v1, align 4, !dbg !13
  ret void, !dbg !13
}


attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!14, !15, !16}
!llvm.dbg.cu = !{!1}
!0 = !DIFile(filename: "SPIR-V", directory: "")
!1 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !0, emissionKind: LineTablesOnly)
!2 = distinct !DISubprogram(name: "inlined", file: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!3 = !DILocation(line: 0, scope: !2)
!4 = distinct !DISubprogram(name: "function.2", file: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!5 = !DILocation(line: 0, scope: !4)
!6 = !DIFile(filename: "app.cpp", directory: "")
!7 = !DILexicalBlockFile(scope: !4, file: !6, discriminator: 0)
!8 = !DILocation(line: 10, column: 1, scope: !7)
!9 = !DIFile(filename: "header.hpp", directory: "")
!10 = !DILexicalBlockFile(scope: !2, file: !9, discriminator: 0)
!11 = !DILocation(line: 20, column: 1, scope: !10, inlinedAt: !8)
!12 = !DILocation(line: 30, column: 1, scope: !10, inlinedAt: !11)
!13 = !DILocation(line: 20, column: 1, scope: !7)
!14 = !{i32 1, !"amdgpu_code_object_version", i32 500}
!15 = !{i32 2, !"Debug Info Version", i32 3}
!16 = !{i32 7, !"Dwarf Version", i32 5}
