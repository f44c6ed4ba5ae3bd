target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @control_flow(ptr addrspace(1) %v1, i64 %v2) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" !dbg !2 {
b0:
  br label %b1, !dbg !3
b1:
  call void @function.1(ptr addrspace(1) %v1, i64 %v2), !dbg !3
  ret void, !dbg !3
}

define internal void @function.1(ptr addrspace(1) %v1, i64 %v2) #0 norecurse alwaysinline !dbg !4 {
b0:
  br label %b1, !dbg !5
b1:
  switch i64 %v2, label %b2 [ i64 0, label %b3 i64 4294967296, label %b3 ], !dbg !5
b2:
  %v3 = phi i64 [ 0, %b1 ], [ %v4, %b2 ], !dbg !5
  %v4 = add i64 %v3, 1, !dbg !5
  %v5 = icmp ult i64 %v4, %v2, !dbg !5
  br i1 %v5, label %b2, label %b3, !llvm.loop !7, !dbg !5
b3:
  %v6 = phi i64 [ 0, %b1 ], [ 0, %b1 ], [ %v4, %b2 ], !dbg !5
  store i64 %v6, ptr addrspace(1) %v1, align 8, !dbg !10
  ret void, !dbg !10
}


attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!11, !12, !13}
!llvm.dbg.cu = !{!1}
!0 = !DIFile(filename: "SPIR-V", directory: "")
!1 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !0, emissionKind: LineTablesOnly)
!2 = distinct !DISubprogram(name: "control_flow", file: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!3 = !DILocation(line: 0, scope: !2)
!4 = distinct !DISubprogram(name: "function.1", file: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!5 = !DILocation(line: 0, scope: !4)
!6 = !{!"llvm.loop.unroll.count", i32 4}
!7 = distinct !{!7, !6}
!8 = !DIFile(filename: "loop.cpp", directory: "")
!9 = !DILexicalBlockFile(scope: !4, file: !8, discriminator: 0)
!10 = !DILocation(line: 12, column: 3, scope: !9)
!11 = !{i32 1, !"amdgpu_code_object_version", i32 500}
!12 = !{i32 2, !"Debug Info Version", i32 3}
!13 = !{i32 7, !"Dwarf Version", i32 5}
