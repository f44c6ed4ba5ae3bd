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
  %v33 = zext i32 %v32 to i64
  %v34 = zext i32 0 to i64
  %v35 = mul i64 %v33, %v26
  %v36 = add i64 %v35, %v34
  %v37 = getelementptr half, ptr addrspace(1) %v1, i64 %v36
  %v38 = zext i32 0 to i64
  %v39 = zext i32 0 to i64
  %v40 = mul i64 %v38, %v26
  %v41 = add i64 %v40, %v39
  %v42 = getelementptr half, ptr addrspace(1) %v37, i64 %v41
  %v43 = load <4 x half>, ptr addrspace(1) %v42, align 2
  %v44 = extractelement <4 x half> %v43, i32 0
  %v45 = extractelement <4 x half> %v43, i32 1
  %v46 = extractelement <4 x half> %v43, i32 2
  %v47 = extractelement <4 x half> %v43, i32 3
  %v48 = insertelement <4 x half> poison, half %v44, i32 0
  %v49 = insertelement <4 x half> %v48, half %v45, i32 1
  %v50 = insertelement <4 x half> %v49, half %v46, i32 2
  %v51 = insertelement <4 x half> %v50, half %v47, i32 3
  %v52 = zext i32 %v3 to i64
  %v53 = mul i64 %v52, 1
  %v54 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v55 = urem i32 %v54, 32
  %v56 = urem i32 %v55, 32
  %v57 = and i32 %v56, 15
  %v58 = shl i32 %v57, 0
  %v59 = or i32 0, %v58
  %v60 = zext i32 %v59 to i64
  %v61 = zext i32 0 to i64
  %v62 = mul i64 %v60, %v53
  %v63 = add i64 %v62, %v61
  %v64 = getelementptr half, ptr addrspace(1) %v1, i64 %v63
  %v65 = zext i32 0 to i64
  %v66 = zext i32 0 to i64
  %v67 = mul i64 %v65, %v53
  %v68 = add i64 %v67, %v66
  %v69 = getelementptr half, ptr addrspace(1) %v64, i64 %v68
  %v70 = load <4 x half>, ptr addrspace(1) %v69, align 2
  %v71 = extractelement <4 x half> %v70, i32 0
  %v72 = extractelement <4 x half> %v70, i32 1
  %v73 = extractelement <4 x half> %v70, i32 2
  %v74 = extractelement <4 x half> %v70, i32 3
  %v75 = insertelement <4 x half> poison, half %v71, i32 0
  %v76 = insertelement <4 x half> %v75, half %v72, i32 1
  %v77 = insertelement <4 x half> %v76, half %v73, i32 2
  %v78 = insertelement <4 x half> %v77, half %v74, i32 3
  %v79 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v80 = urem i32 %v79, 32
  %v81 = urem i32 %v80, 32
  %v82 = extractelement <4 x half> %v51, i32 0
  %v83 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v84 = urem i32 %v83, 32
  %v85 = urem i32 %v84, 32
  %v86 = extractelement <4 x half> %v51, i32 1
  %v87 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v88 = urem i32 %v87, 32
  %v89 = urem i32 %v88, 32
  %v90 = extractelement <4 x half> %v51, i32 2
  %v91 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v92 = urem i32 %v91, 32
  %v93 = urem i32 %v92, 32
  %v94 = extractelement <4 x half> %v51, i32 3
  %v95 = insertelement <16 x half> poison, half %v82, i32 0
  %v96 = insertelement <16 x half> %v95, half %v86, i32 1
  %v97 = insertelement <16 x half> %v96, half %v90, i32 2
  %v98 = insertelement <16 x half> %v97, half %v94, i32 3
  %v99 = insertelement <16 x half> %v98, half 0xH0000, i32 4
  %v100 = insertelement <16 x half> %v99, half 0xH0000, i32 5
  %v101 = insertelement <16 x half> %v100, half 0xH0000, i32 6
  %v102 = insertelement <16 x half> %v101, half 0xH0000, i32 7
  %v103 = insertelement <16 x half> %v102, half 0xH0000, i32 8
  %v104 = insertelement <16 x half> %v103, half 0xH0000, i32 9
  %v105 = insertelement <16 x half> %v104, half 0xH0000, i32 10
  %v106 = insertelement <16 x half> %v105, half 0xH0000, i32 11
  %v107 = insertelement <16 x half> %v106, half 0xH0000, i32 12
  %v108 = insertelement <16 x half> %v107, half 0xH0000, i32 13
  %v109 = insertelement <16 x half> %v108, half 0xH0000, i32 14
  %v110 = insertelement <16 x half> %v109, half 0xH0000, i32 15
  %v111 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v112 = urem i32 %v111, 32
  %v113 = urem i32 %v112, 32
  %v114 = extractelement <4 x half> %v78, i32 0
  %v115 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v116 = urem i32 %v115, 32
  %v117 = urem i32 %v116, 32
  %v118 = extractelement <4 x half> %v78, i32 1
  %v119 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v120 = urem i32 %v119, 32
  %v121 = urem i32 %v120, 32
  %v122 = extractelement <4 x half> %v78, i32 2
  %v123 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v124 = urem i32 %v123, 32
  %v125 = urem i32 %v124, 32
  %v126 = extractelement <4 x half> %v78, i32 3
  %v127 = insertelement <16 x half> poison, half %v114, i32 0
  %v128 = insertelement <16 x half> %v127, half %v118, i32 1
  %v129 = insertelement <16 x half> %v128, half %v122, i32 2
  %v130 = insertelement <16 x half> %v129, half %v126, i32 3
  %v131 = insertelement <16 x half> %v130, half 0xH0000, i32 4
  %v132 = insertelement <16 x half> %v131, half 0xH0000, i32 5
  %v133 = insertelement <16 x half> %v132, half 0xH0000, i32 6
  %v134 = insertelement <16 x half> %v133, half 0xH0000, i32 7
  %v135 = insertelement <16 x half> %v134, half 0xH0000, i32 8
  %v136 = insertelement <16 x half> %v135, half 0xH0000, i32 9
  %v137 = insertelement <16 x half> %v136, half 0xH0000, i32 10
  %v138 = insertelement <16 x half> %v137, half 0xH0000, i32 11
  %v139 = insertelement <16 x half> %v138, half 0xH0000, i32 12
  %v140 = insertelement <16 x half> %v139, half 0xH0000, i32 13
  %v141 = insertelement <16 x half> %v140, half 0xH0000, i32 14
  %v142 = insertelement <16 x half> %v141, half 0xH0000, i32 15
  %v143 = extractelement <8 x float> %v24, i32 0
  %v144 = extractelement <8 x float> %v24, i32 1
  %v145 = extractelement <8 x float> %v24, i32 2
  %v146 = extractelement <8 x float> %v24, i32 3
  %v147 = extractelement <8 x float> %v24, i32 4
  %v148 = extractelement <8 x float> %v24, i32 5
  %v149 = extractelement <8 x float> %v24, i32 6
  %v150 = extractelement <8 x float> %v24, i32 7
  %v151 = insertelement <8 x float> poison, float %v143, i32 0
  %v152 = insertelement <8 x float> %v151, float %v144, i32 1
  %v153 = insertelement <8 x float> %v152, float %v145, i32 2
  %v154 = insertelement <8 x float> %v153, float %v146, i32 3
  %v155 = insertelement <8 x float> %v154, float %v147, i32 4
  %v156 = insertelement <8 x float> %v155, float %v148, i32 5
  %v157 = insertelement <8 x float> %v156, float %v149, i32 6
  %v158 = insertelement <8 x float> %v157, float %v150, i32 7
  %v159 = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v16f16(<16 x half> %v110, <16 x half> %v142, <8 x float> %v158)
  %v160 = extractelement <8 x float> %v159, i32 0
  %v161 = extractelement <8 x float> %v159, i32 1
  %v162 = extractelement <8 x float> %v159, i32 2
  %v163 = extractelement <8 x float> %v159, i32 3
  %v164 = extractelement <8 x float> %v159, i32 4
  %v165 = extractelement <8 x float> %v159, i32 5
  %v166 = extractelement <8 x float> %v159, i32 6
  %v167 = extractelement <8 x float> %v159, i32 7
  %v168 = insertelement <8 x float> poison, float %v160, i32 0
  %v169 = insertelement <8 x float> %v168, float %v161, i32 1
  %v170 = insertelement <8 x float> %v169, float %v162, i32 2
  %v171 = insertelement <8 x float> %v170, float %v163, i32 3
  %v172 = insertelement <8 x float> %v171, float %v164, i32 4
  %v173 = insertelement <8 x float> %v172, float %v165, i32 5
  %v174 = insertelement <8 x float> %v173, float %v166, i32 6
  %v175 = insertelement <8 x float> %v174, float %v167, i32 7
  %v176 = zext i32 %v3 to i64
  %v177 = mul i64 %v176, 1
  %v178 = extractelement <8 x float> %v175, i32 0
  %v179 = extractelement <8 x float> %v175, i32 1
  %v180 = extractelement <8 x float> %v175, i32 2
  %v181 = extractelement <8 x float> %v175, i32 3
  %v182 = extractelement <8 x float> %v175, i32 4
  %v183 = extractelement <8 x float> %v175, i32 5
  %v184 = extractelement <8 x float> %v175, i32 6
  %v185 = extractelement <8 x float> %v175, i32 7
  %v186 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v187 = urem i32 %v186, 32
  %v188 = urem i32 %v187, 32
  %v189 = and i32 %v188, 15
  %v190 = shl i32 %v189, 0
  %v191 = or i32 0, %v190
  %v192 = and i32 %v188, 16
  %v193 = lshr i32 %v192, 4
  %v194 = or i32 0, %v193
  %v195 = zext i32 %v191 to i64
  %v196 = zext i32 %v194 to i64
  %v197 = mul i64 %v195, %v177
  %v198 = add i64 %v197, %v196
  %v199 = getelementptr float, ptr addrspace(1) %v2, i64 %v198
  %v200 = zext i32 0 to i64
  %v201 = zext i32 0 to i64
  %v202 = mul i64 %v200, %v177
  %v203 = add i64 %v202, %v201
  %v204 = getelementptr float, ptr addrspace(1) %v199, i64 %v203
  store float %v178, ptr addrspace(1) %v204, align 4
  %v205 = zext i32 0 to i64
  %v206 = zext i32 2 to i64
  %v207 = mul i64 %v205, %v177
  %v208 = add i64 %v207, %v206
  %v209 = getelementptr float, ptr addrspace(1) %v199, i64 %v208
  store float %v179, ptr addrspace(1) %v209, align 4
  %v210 = zext i32 0 to i64
  %v211 = zext i32 4 to i64
  %v212 = mul i64 %v210, %v177
  %v213 = add i64 %v212, %v211
  %v214 = getelementptr float, ptr addrspace(1) %v199, i64 %v213
  store float %v180, ptr addrspace(1) %v214, align 4
  %v215 = zext i32 0 to i64
  %v216 = zext i32 6 to i64
  %v217 = mul i64 %v215, %v177
  %v218 = add i64 %v217, %v216
  %v219 = getelementptr float, ptr addrspace(1) %v199, i64 %v218
  store float %v181, ptr addrspace(1) %v219, align 4
  %v220 = zext i32 0 to i64
  %v221 = zext i32 8 to i64
  %v222 = mul i64 %v220, %v177
  %v223 = add i64 %v222, %v221
  %v224 = getelementptr float, ptr addrspace(1) %v199, i64 %v223
  store float %v182, ptr addrspace(1) %v224, align 4
  %v225 = zext i32 0 to i64
  %v226 = zext i32 10 to i64
  %v227 = mul i64 %v225, %v177
  %v228 = add i64 %v227, %v226
  %v229 = getelementptr float, ptr addrspace(1) %v199, i64 %v228
  store float %v183, ptr addrspace(1) %v229, align 4
  %v230 = zext i32 0 to i64
  %v231 = zext i32 12 to i64
  %v232 = mul i64 %v230, %v177
  %v233 = add i64 %v232, %v231
  %v234 = getelementptr float, ptr addrspace(1) %v199, i64 %v233
  store float %v184, ptr addrspace(1) %v234, align 4
  %v235 = zext i32 0 to i64
  %v236 = zext i32 14 to i64
  %v237 = mul i64 %v235, %v177
  %v238 = add i64 %v237, %v236
  %v239 = getelementptr float, ptr addrspace(1) %v199, i64 %v238
  store float %v185, ptr addrspace(1) %v239, align 4
  ret void
}

declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v16f16(<16 x half>, <16 x half>, <8 x float>)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx1100" "target-features"="+wavefrontsize32" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
