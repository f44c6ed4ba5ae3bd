target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, [2 x <2 x i32>] }

define protected amdgpu_kernel void @composite(i32 %v1, <2 x i32> %v2, <4 x i32> %v3) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(i32 %v1, <2 x i32> %v2, <4 x i32> %v3)
  ret void
}

define internal void @function.1(i32 %v1, <2 x i32> %v2, <4 x i32> %v3) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v4 = extractelement <2 x i32> %v2, i32 0
  %v5 = extractelement <2 x i32> %v2, i32 1
  %v6 = insertelement <4 x i32> poison, i32 %v1, i32 0
  %v7 = insertelement <4 x i32> %v6, i32 %v4, i32 1
  %v8 = insertelement <4 x i32> %v7, i32 %v5, i32 2
  %v9 = insertelement <4 x i32> %v8, i32 1, i32 3
  %v10 = insertvalue %struct.0 poison, i32 %v1, 0
  %v11 = insertvalue %struct.0 %v10, [2 x <2 x i32>] undef, 1
  %v12 = extractvalue %struct.0 %v11, 1
  %v13 = extractvalue [2 x <2 x i32>] %v12, 0
  %v14 = insertelement <2 x i32> %v13, i32 %v1, i32 1
  %v15 = insertvalue [2 x <2 x i32>] %v12, <2 x i32> %v14, 0
  %v16 = insertvalue %struct.0 %v11, [2 x <2 x i32>] %v15, 1
  %v17 = extractvalue %struct.0 %v16, 1
  %v18 = extractvalue [2 x <2 x i32>] %v17, 0
  %v19 = extractelement <2 x i32> %v18, i32 1
  %v20 = extractvalue [2 x <2 x i32>] [<2 x i32> <i32 1, i32 1>, <2 x i32> zeroinitializer], 1
  %v21 = extractelement <4 x i32> %v3, i32 %v19
  %v22 = insertelement <4 x i32> %v9, i32 %v21, i32 %v1
  %v23 = extractelement <4 x i32> %v22, i32 3
  %v24 = extractelement <2 x i32> %v20, i32 1
  %v25 = insertelement <3 x i32> poison, i32 %v23, i32 0
  %v26 = insertelement <3 x i32> %v25, i32 undef, i32 1
  %v27 = insertelement <3 x i32> %v26, i32 %v24, i32 2
  %v28 = extractelement <3 x i32> %v27, i32 0
  %v29 = extractelement <3 x i32> %v27, i32 1
  %v30 = extractelement <3 x i32> %v27, i32 2
  %v31 = insertelement <4 x i32> poison, i32 %v28, i32 0
  %v32 = insertelement <4 x i32> %v31, i32 %v29, i32 1
  %v33 = insertelement <4 x i32> %v32, i32 %v30, i32 2
  %v34 = insertelement <4 x i32> %v33, i32 0, i32 3
  %v35 = extractelement <4 x i32> %v34, i32 %v1
  %v36 = extractelement <3 x i32> %v27, i32 0
  %v37 = extractelement <3 x i32> %v27, i32 1
  %v38 = extractelement <3 x i32> %v27, i32 2
  %v39 = insertelement <4 x i32> poison, i32 %v36, i32 0
  %v40 = insertelement <4 x i32> %v39, i32 %v37, i32 1
  %v41 = insertelement <4 x i32> %v40, i32 %v38, i32 2
  %v42 = insertelement <4 x i32> %v41, i32 0, i32 3
  %v43 = insertelement <4 x i32> %v42, i32 %v35, i32 %v21
  %v44 = extractelement <4 x i32> %v43, i32 0
  %v45 = extractelement <4 x i32> %v43, i32 1
  %v46 = extractelement <4 x i32> %v43, i32 2
  %v47 = extractelement <4 x i32> %v43, i32 3
  %v48 = insertelement <3 x i32> poison, i32 %v44, i32 0
  %v49 = insertelement <3 x i32> %v48, i32 %v45, i32 1
  %v50 = insertelement <3 x i32> %v49, i32 %v46, i32 2
  ret void
}


attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
