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
  %v7 = alloca [8 x float], align 16, addrspace(5)
  %v6 = addrspacecast ptr addrspace(5) %v5 to ptr
  %v8 = getelementptr i8, ptr addrspace(5) %v5, i64 0
  store ptr addrspace(5) %v7, ptr addrspace(5) %v8, align 8
  br label %b1
b1:
  %v9 = insertelement <8 x float> poison, float %v4, i32 0
  %v10 = insertelement <8 x float> %v9, float %v4, i32 1
  %v11 = insertelement <8 x float> %v10, float %v4, i32 2
  %v12 = insertelement <8 x float> %v11, float %v4, i32 3
  %v13 = insertelement <8 x float> %v12, float %v4, i32 4
  %v14 = insertelement <8 x float> %v13, float %v4, i32 5
  %v15 = insertelement <8 x float> %v14, float %v4, i32 6
  %v16 = insertelement <8 x float> %v15, float %v4, i32 7
  %v17 = load ptr addrspace(5), ptr %v6, align 8
  store <8 x float> %v16, ptr addrspace(5) %v17, align 4
  %v18 = getelementptr inbounds ptr, ptr %v6, i32 0
  %v19 = load ptr addrspace(5), ptr %v18, align 8
  %v20 = zext i32 1 to i64
  %v21 = getelementptr float, ptr addrspace(5) %v19, i64 %v20
  %v22 = addrspacecast ptr addrspace(5) %v21 to ptr
  store float %v4, ptr %v22, align 4
  %v23 = load ptr addrspace(5), ptr %v6, align 8
  %v24 = load <8 x float>, ptr addrspace(5) %v23, align 4
  %v25 = zext i32 %v3 to i64
  %v26 = mul i64 %v25, 1
  %v27 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v28 = urem i32 %v27, 32
  %v29 = urem i32 %v28, 32
  %v30 = and i32 %v29, 15
  %v31 = shl i32 %v30, 0
  %v32 = or i32 0, %v31
  %v33 = and i32 %v29, 16
  %v34 = lshr i32 %v33, 3
  %v35 = or i32 0, %v34
  %v36 = zext i32 %v32 to i64
  %v37 = zext i32 %v35 to i64
  %v38 = mul i64 %v36, %v26
  %v39 = add i64 %v38, %v37
  %v40 = getelementptr half, ptr addrspace(1) %v1, i64 %v39
  %v41 = zext i32 0 to i64
  %v42 = zext i32 0 to i64
  %v43 = mul i64 %v41, %v26
  %v44 = add i64 %v43, %v42
  %v45 = getelementptr half, ptr addrspace(1) %v40, i64 %v44
  %v46 = load <2 x half>, ptr addrspace(1) %v45, align 2
  %v47 = extractelement <2 x half> %v46, i32 0
  %v48 = extractelement <2 x half> %v46, i32 1
  %v49 = insertelement <2 x half> poison, half %v47, i32 0
  %v50 = insertelement <2 x half> %v49, half %v48, i32 1
  %v51 = zext i32 %v3 to i64
  %v52 = mul i64 %v51, 1
  %v53 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v54 = urem i32 %v53, 32
  %v55 = urem i32 %v54, 32
  %v56 = and i32 %v55, 15
  %v57 = shl i32 %v56, 0
  %v58 = or i32 0, %v57
  %v59 = and i32 %v55, 16
  %v60 = lshr i32 %v59, 3
  %v61 = or i32 0, %v60
  %v62 = zext i32 %v58 to i64
  %v63 = zext i32 %v61 to i64
  %v64 = mul i64 %v62, %v52
  %v65 = add i64 %v64, %v63
  %v66 = getelementptr half, ptr addrspace(1) %v1, i64 %v65
  %v67 = zext i32 0 to i64
  %v68 = zext i32 0 to i64
  %v69 = mul i64 %v67, %v52
  %v70 = add i64 %v69, %v68
  %v71 = getelementptr half, ptr addrspace(1) %v66, i64 %v70
  %v72 = load <2 x half>, ptr addrspace(1) %v71, align 2
  %v73 = extractelement <2 x half> %v72, i32 0
  %v74 = extractelement <2 x half> %v72, i32 1
  %v75 = insertelement <2 x half> poison, half %v73, i32 0
  %v76 = insertelement <2 x half> %v75, half %v74, i32 1
  %v77 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v78 = urem i32 %v77, 32
  %v79 = urem i32 %v78, 32
  %v80 = extractelement <2 x half> %v50, i32 0
  %v81 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v82 = urem i32 %v81, 32
  %v83 = urem i32 %v82, 32
  %v84 = extractelement <2 x half> %v50, i32 1
  %v85 = insertelement <8 x half> poison, half %v80, i32 0
  %v86 = insertelement <8 x half> %v85, half %v84, i32 1
  %v87 = insertelement <8 x half> %v86, half 0xH0000, i32 2
  %v88 = insertelement <8 x half> %v87, half 0xH0000, i32 3
  %v89 = insertelement <8 x half> %v88, half 0xH0000, i32 4
  %v90 = insertelement <8 x half> %v89, half 0xH0000, i32 5
  %v91 = insertelement <8 x half> %v90, half 0xH0000, i32 6
  %v92 = insertelement <8 x half> %v91, half 0xH0000, i32 7
  %v93 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v94 = urem i32 %v93, 32
  %v95 = urem i32 %v94, 32
  %v96 = extractelement <2 x half> %v76, i32 0
  %v97 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v98 = urem i32 %v97, 32
  %v99 = urem i32 %v98, 32
  %v100 = extractelement <2 x half> %v76, i32 1
  %v101 = insertelement <8 x half> poison, half %v96, i32 0
  %v102 = insertelement <8 x half> %v101, half %v100, i32 1
  %v103 = insertelement <8 x half> %v102, half 0xH0000, i32 2
  %v104 = insertelement <8 x half> %v103, half 0xH0000, i32 3
  %v105 = insertelement <8 x half> %v104, half 0xH0000, i32 4
  %v106 = insertelement <8 x half> %v105, half 0xH0000, i32 5
  %v107 = insertelement <8 x half> %v106, half 0xH0000, i32 6
  %v108 = insertelement <8 x half> %v107, half 0xH0000, i32 7
  %v109 = extractelement <8 x float> %v24, i32 0
  %v110 = extractelement <8 x float> %v24, i32 1
  %v111 = extractelement <8 x float> %v24, i32 2
  %v112 = extractelement <8 x float> %v24, i32 3
  %v113 = extractelement <8 x float> %v24, i32 4
  %v114 = extractelement <8 x float> %v24, i32 5
  %v115 = extractelement <8 x float> %v24, i32 6
  %v116 = extractelement <8 x float> %v24, i32 7
  %v117 = insertelement <8 x float> poison, float %v109, i32 0
  %v118 = insertelement <8 x float> %v117, float %v110, i32 1
  %v119 = insertelement <8 x float> %v118, float %v111, i32 2
  %v120 = insertelement <8 x float> %v119, float %v112, i32 3
  %v121 = insertelement <8 x float> %v120, float %v113, i32 4
  %v122 = insertelement <8 x float> %v121, float %v114, i32 5
  %v123 = insertelement <8 x float> %v122, float %v115, i32 6
  %v124 = insertelement <8 x float> %v123, float %v116, i32 7
  %v125 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f16(<8 x half> %v92, <8 x half> %v108, <8 x float> %v124)
  %v126 = extractelement <8 x float> %v125, i32 0
  %v127 = extractelement <8 x float> %v125, i32 1
  %v128 = extractelement <8 x float> %v125, i32 2
  %v129 = extractelement <8 x float> %v125, i32 3
  %v130 = extractelement <8 x float> %v125, i32 4
  %v131 = extractelement <8 x float> %v125, i32 5
  %v132 = extractelement <8 x float> %v125, i32 6
  %v133 = extractelement <8 x float> %v125, i32 7
  %v134 = insertelement <8 x float> poison, float %v126, i32 0
  %v135 = insertelement <8 x float> %v134, float %v127, i32 1
  %v136 = insertelement <8 x float> %v135, float %v128, i32 2
  %v137 = insertelement <8 x float> %v136, float %v129, i32 3
  %v138 = insertelement <8 x float> %v137, float %v130, i32 4
  %v139 = insertelement <8 x float> %v138, float %v131, i32 5
  %v140 = insertelement <8 x float> %v139, float %v132, i32 6
  %v141 = insertelement <8 x float> %v140, float %v133, i32 7
  %v142 = zext i32 %v3 to i64
  %v143 = mul i64 %v142, 1
  %v144 = extractelement <8 x float> %v141, i32 0
  %v145 = extractelement <8 x float> %v141, i32 1
  %v146 = extractelement <8 x float> %v141, i32 2
  %v147 = extractelement <8 x float> %v141, i32 3
  %v148 = extractelement <8 x float> %v141, i32 4
  %v149 = extractelement <8 x float> %v141, i32 5
  %v150 = extractelement <8 x float> %v141, i32 6
  %v151 = extractelement <8 x float> %v141, i32 7
  %v152 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v153 = urem i32 %v152, 32
  %v154 = urem i32 %v153, 32
  %v155 = and i32 %v154, 15
  %v156 = shl i32 %v155, 0
  %v157 = or i32 0, %v156
  %v158 = and i32 %v154, 16
  %v159 = lshr i32 %v158, 1
  %v160 = or i32 0, %v159
  %v161 = zext i32 %v157 to i64
  %v162 = zext i32 %v160 to i64
  %v163 = mul i64 %v161, %v143
  %v164 = add i64 %v163, %v162
  %v165 = getelementptr float, ptr addrspace(1) %v2, i64 %v164
  %v166 = zext i32 0 to i64
  %v167 = zext i32 0 to i64
  %v168 = mul i64 %v166, %v143
  %v169 = add i64 %v168, %v167
  %v170 = getelementptr float, ptr addrspace(1) %v165, i64 %v169
  %v171 = insertelement <8 x float> poison, float %v144, i32 0
  %v172 = insertelement <8 x float> %v171, float %v145, i32 1
  %v173 = insertelement <8 x float> %v172, float %v146, i32 2
  %v174 = insertelement <8 x float> %v173, float %v147, i32 3
  %v175 = insertelement <8 x float> %v174, float %v148, i32 4
  %v176 = insertelement <8 x float> %v175, float %v149, i32 5
  %v177 = insertelement <8 x float> %v176, float %v150, i32 6
  %v178 = insertelement <8 x float> %v177, float %v151, i32 7
  store <8 x float> %v178, ptr addrspace(1) %v170, align 4
  ret void
}

declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f16(<8 x half>, <8 x half>, <8 x float>)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx1201" "target-features"="+wavefrontsize32" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
