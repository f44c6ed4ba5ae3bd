target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @matrices(ptr addrspace(1) %v1, ptr addrspace(1) %v2, i32 %v3, float %v4) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(ptr addrspace(1) %v1, ptr addrspace(1) %v2, i32 %v3, float %v4)
  ret void
}

define internal void @function.1(ptr addrspace(1) %v1, ptr addrspace(1) %v2, i32 %v3, float %v4) #0 norecurse alwaysinline {
b0:
  %v5 = alloca ptr, align 8, addrspace(5)
  %v7 = alloca [4 x float], align 16, addrspace(5)
  %v6 = addrspacecast ptr addrspace(5) %v5 to ptr
  %v8 = getelementptr i8, ptr addrspace(5) %v5, i64 0
  store ptr addrspace(5) %v7, ptr addrspace(5) %v8, align 8
  br label %b1
b1:
  %v9 = insertelement <4 x float> poison, float %v4, i32 0
  %v10 = insertelement <4 x float> %v9, float %v4, i32 1
  %v11 = insertelement <4 x float> %v10, float %v4, i32 2
  %v12 = insertelement <4 x float> %v11, float %v4, i32 3
  %v13 = load ptr addrspace(5), ptr %v6, align 8
  store <4 x float> %v12, ptr addrspace(5) %v13, align 4
  %v14 = getelementptr inbounds ptr, ptr %v6, i32 0
  %v15 = load ptr addrspace(5), ptr %v14, align 8
  %v16 = zext i32 1 to i64
  %v17 = getelementptr float, ptr addrspace(5) %v15, i64 %v16
  %v18 = addrspacecast ptr addrspace(5) %v17 to ptr
  store float %v4, ptr %v18, align 4
  %v19 = load ptr addrspace(5), ptr %v6, align 8
  %v20 = load <4 x float>, ptr addrspace(5) %v19, align 4
  %v21 = zext i32 %v3 to i64
  %v22 = mul i64 %v21, 1
  %v23 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v24 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v23)
  %v25 = urem i32 %v24, 64
  %v26 = urem i32 %v25, 64
  %v27 = and i32 %v26, 15
  %v28 = shl i32 %v27, 0
  %v29 = or i32 0, %v28
  %v30 = and i32 %v26, 48
  %v31 = lshr i32 %v30, 4
  %v32 = or i32 0, %v31
  %v33 = zext i32 %v29 to i64
  %v34 = zext i32 %v32 to i64
  %v35 = mul i64 %v33, %v22
  %v36 = add i64 %v35, %v34
  %v37 = getelementptr half, ptr addrspace(1) %v1, i64 %v36
  %v38 = zext i32 0 to i64
  %v39 = zext i32 0 to i64
  %v40 = mul i64 %v38, %v22
  %v41 = add i64 %v40, %v39
  %v42 = getelementptr half, ptr addrspace(1) %v37, i64 %v41
  %v43 = load half, ptr addrspace(1) %v42, align 2
  %v44 = insertelement <1 x half> poison, half %v43, i32 0
  %v45 = zext i32 %v3 to i64
  %v46 = mul i64 %v45, 1
  %v47 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v48 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v47)
  %v49 = urem i32 %v48, 64
  %v50 = urem i32 %v49, 64
  %v51 = and i32 %v50, 15
  %v52 = shl i32 %v51, 0
  %v53 = or i32 0, %v52
  %v54 = and i32 %v50, 48
  %v55 = lshr i32 %v54, 4
  %v56 = or i32 0, %v55
  %v57 = zext i32 %v53 to i64
  %v58 = zext i32 %v56 to i64
  %v59 = mul i64 %v57, %v46
  %v60 = add i64 %v59, %v58
  %v61 = getelementptr half, ptr addrspace(1) %v1, i64 %v60
  %v62 = zext i32 0 to i64
  %v63 = zext i32 0 to i64
  %v64 = mul i64 %v62, %v46
  %v65 = add i64 %v64, %v63
  %v66 = getelementptr half, ptr addrspace(1) %v61, i64 %v65
  %v67 = load half, ptr addrspace(1) %v66, align 2
  %v68 = insertelement <1 x half> poison, half %v67, i32 0
  %v69 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v70 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v69)
  %v71 = urem i32 %v70, 64
  %v72 = urem i32 %v71, 64
  %v73 = extractelement <1 x half> %v44, i32 0
  %v74 = insertelement <4 x half> poison, half %v73, i32 0
  %v75 = insertelement <4 x half> %v74, half 0xH0000, i32 1
  %v76 = insertelement <4 x half> %v75, half 0xH0000, i32 2
  %v77 = insertelement <4 x half> %v76, half 0xH0000, i32 3
  %v78 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v79 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v78)
  %v80 = urem i32 %v79, 64
  %v81 = urem i32 %v80, 64
  %v82 = extractelement <1 x half> %v68, i32 0
  %v83 = insertelement <4 x half> poison, half %v82, i32 0
  %v84 = insertelement <4 x half> %v83, half 0xH0000, i32 1
  %v85 = insertelement <4 x half> %v84, half 0xH0000, i32 2
  %v86 = insertelement <4 x half> %v85, half 0xH0000, i32 3
  %v87 = extractelement <4 x float> %v20, i32 0
  %v88 = extractelement <4 x float> %v20, i32 1
  %v89 = extractelement <4 x float> %v20, i32 2
  %v90 = extractelement <4 x float> %v20, i32 3
  %v91 = insertelement <4 x float> poison, float %v87, i32 0
  %v92 = insertelement <4 x float> %v91, float %v88, i32 1
  %v93 = insertelement <4 x float> %v92, float %v89, i32 2
  %v94 = insertelement <4 x float> %v93, float %v90, i32 3
  %v95 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %v77, <4 x half> %v86, <4 x float> %v94, i32 0, i32 0, i32 0)
  %v96 = extractelement <4 x float> %v95, i32 0
  %v97 = extractelement <4 x float> %v95, i32 1
  %v98 = extractelement <4 x float> %v95, i32 2
  %v99 = extractelement <4 x float> %v95, i32 3
  %v100 = insertelement <4 x float> poison, float %v96, i32 0
  %v101 = insertelement <4 x float> %v100, float %v97, i32 1
  %v102 = insertelement <4 x float> %v101, float %v98, i32 2
  %v103 = insertelement <4 x float> %v102, float %v99, i32 3
  %v104 = zext i32 %v3 to i64
  %v105 = mul i64 %v104, 1
  %v106 = extractelement <4 x float> %v103, i32 0
  %v107 = extractelement <4 x float> %v103, i32 1
  %v108 = extractelement <4 x float> %v103, i32 2
  %v109 = extractelement <4 x float> %v103, i32 3
  %v110 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v111 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v110)
  %v112 = urem i32 %v111, 64
  %v113 = urem i32 %v112, 64
  %v114 = and i32 %v113, 15
  %v115 = shl i32 %v114, 0
  %v116 = or i32 0, %v115
  %v117 = and i32 %v113, 48
  %v118 = lshr i32 %v117, 2
  %v119 = or i32 0, %v118
  %v120 = zext i32 %v116 to i64
  %v121 = zext i32 %v119 to i64
  %v122 = mul i64 %v120, %v105
  %v123 = add i64 %v122, %v121
  %v124 = getelementptr float, ptr addrspace(1) %v2, i64 %v123
  %v125 = zext i32 0 to i64
  %v126 = zext i32 0 to i64
  %v127 = mul i64 %v125, %v105
  %v128 = add i64 %v127, %v126
  %v129 = getelementptr float, ptr addrspace(1) %v124, i64 %v128
  %v130 = insertelement <4 x float> poison, float %v106, i32 0
  %v131 = insertelement <4 x float> %v130, float %v107, i32 1
  %v132 = insertelement <4 x float> %v131, float %v108, i32 2
  %v133 = insertelement <4 x float> %v132, float %v109, i32 3
  store <4 x float> %v133, ptr addrspace(1) %v129, align 4
  ret void
}

declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half>, <4 x half>, <4 x float>, i32, i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
