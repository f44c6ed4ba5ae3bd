target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, i32 }
@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1, align 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_daz_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1, align 1

define protected amdgpu_kernel void @arithmetic(i32 %v1, i32 %v2, float %v3, float %v4, <2 x float> %v5, i8 %v6) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(i32 %v1, i32 %v2, float %v3, float %v4, <2 x float> %v5, i8 %v6)
  ret void
}

define internal void @function.1(i32 %v1, i32 %v2, float %v3, float %v4, <2 x float> %v5, i8 %v6) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v7 = add nsw i32 %v1, %v2
  %v8 = sub i32 %v1, %v2
  %v9 = mul nuw i32 %v1, %v2
  %v10 = call i32 @llvm.amdgcn.groupstaticsize()
  %v11 = and i32 %v10, 1073741824
  %v12 = call i1 @llvm.is.constant.i32(i32 %v2)
  %v13 = call i32 @llvm.ctpop.i32(i32 %v2)
  %v14 = icmp eq i32 %v13, 1
  %v15 = and i1 %v12, %v14
  %v16 = select i1 %v15, i32 0, i32 %v11
  %v17 = or i32 %v1, %v2
  %v18 = and i32 %v17, %v16
  %v19 = xor i32 %v1, %v18
  %v20 = udiv i32 %v19, %v2
  %v21 = sdiv i32 %v1, %v2
  %v22 = call i32 @llvm.amdgcn.groupstaticsize()
  %v23 = and i32 %v22, 1073741824
  %v24 = call i1 @llvm.is.constant.i32(i32 %v2)
  %v25 = call i32 @llvm.ctpop.i32(i32 %v2)
  %v26 = icmp eq i32 %v25, 1
  %v27 = and i1 %v24, %v26
  %v28 = select i1 %v27, i32 0, i32 %v23
  %v29 = or i32 %v1, %v2
  %v30 = and i32 %v29, %v28
  %v31 = xor i32 %v1, %v30
  %v32 = urem i32 %v31, %v2
  %v33 = srem i32 %v1, %v2
  %v34 = srem i32 %v1, %v2
  %v35 = icmp slt i32 %v34, 0
  %v36 = icmp slt i32 %v2, 0
  %v37 = xor i1 %v35, %v36
  %v38 = icmp ne i32 %v34, 0
  %v39 = and i1 %v37, %v38
  %v40 = add i32 %v34, %v2
  %v41 = select i1 %v39, i32 %v40, i32 %v34
  %v42 = and i32 %v1, %v2
  %v43 = or i32 %v1, %v2
  %v44 = xor i32 %v1, %v2
  %v45 = zext i8 %v6 to i32
  %v46 = shl i32 %v1, %v45
  %v47 = zext i8 %v6 to i32
  %v48 = lshr i32 %v1, %v47
  %v49 = zext i8 %v6 to i32
  %v50 = ashr i32 %v1, %v49
  %v51 = sub i32 0, %v1
  %v52 = xor i32 %v1, -1
  %v53 = call i32 @llvm.ctpop.i32(i32 %v1)
  %v54 = call i32 @llvm.bitreverse.i32(i32 %v1)
  %v55 = add i32 %v1, %v2
  %v56 = icmp ult i32 %v55, %v1
  %v57 = zext i1 %v56 to i32
  %v58 = insertvalue %struct.0 poison, i32 %v55, 0
  %v59 = insertvalue %struct.0 %v58, i32 %v57, 1
  %v60 = sub i32 %v1, %v2
  %v61 = icmp ult i32 %v1, %v2
  %v62 = zext i1 %v61 to i32
  %v63 = insertvalue %struct.0 poison, i32 %v60, 0
  %v64 = insertvalue %struct.0 %v63, i32 %v62, 1
  %v65 = mul i32 %v1, %v2
  %v66 = zext i32 %v1 to i64
  %v67 = zext i32 %v2 to i64
  %v68 = mul i64 %v66, %v67
  %v69 = lshr i64 %v68, 32
  %v70 = trunc i64 %v69 to i32
  %v71 = insertvalue %struct.0 poison, i32 %v65, 0
  %v72 = insertvalue %struct.0 %v71, i32 %v70, 1
  %v73 = mul i32 %v1, %v2
  %v74 = sext i32 %v1 to i64
  %v75 = sext i32 %v2 to i64
  %v76 = mul i64 %v74, %v75
  %v77 = lshr i64 %v76, 32
  %v78 = trunc i64 %v77 to i32
  %v79 = insertvalue %struct.0 poison, i32 %v73, 0
  %v80 = insertvalue %struct.0 %v79, i32 %v78, 1
  %v81 = zext i8 %v6 to i32
  %v82 = sub i32 32, %v2
  %v83 = sub i32 %v82, %v81
  %v84 = shl i32 %v1, %v83
  %v85 = ashr i32 %v84, %v82
  %v86 = icmp eq i32 %v2, 0
  %v87 = select i1 %v86, i32 0, i32 %v85
  %v88 = zext i8 %v6 to i32
  %v89 = sub i32 32, %v2
  %v90 = sub i32 %v89, %v88
  %v91 = shl i32 %v1, %v90
  %v92 = lshr i32 %v91, %v89
  %v93 = icmp eq i32 %v2, 0
  %v94 = select i1 %v93, i32 0, i32 %v92
  %v95 = zext i8 %v6 to i32
  %v96 = zext i8 %v6 to i32
  %v97 = sub i32 32, %v96
  %v98 = lshr i32 -1, %v97
  %v99 = shl i32 %v98, %v95
  %v100 = shl i32 %v2, %v95
  %v101 = xor i32 %v1, %v100
  %v102 = and i32 %v101, %v99
  %v103 = xor i32 %v1, %v102
  %v104 = icmp eq i32 %v96, 0
  %v105 = select i1 %v104, i32 %v1, i32 %v103
  %v106 = fadd float %v3, %v4
  %v107 = call i32 @llvm.amdgcn.groupstaticsize()
  %v108 = and i32 %v107, 1073741824
  %v109 = lshr i32 %v108, 30
  %v110 = bitcast float 0xBFF0000000000000 to i32
  %v111 = or i32 %v110, %v109
  %v112 = bitcast i32 %v111 to float
  %v113 = call float @llvm.fma.f32(float %v4, float %v112, float %v3)
  %v114 = fmul float %v3, %v4
  %v115 = fdiv float %v3, %v4
  %v116 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v117 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v118 = bitcast float %v117 to i32
  %v119 = icmp slt i32 %v118, 0
  %v120 = bitcast float %v4 to i32
  %v121 = icmp slt i32 %v120, 0
  %v122 = xor i1 %v119, %v121
  %v123 = fcmp one float %v117, 0x0000000000000000
  %v124 = and i1 %v122, %v123
  %v125 = fadd float %v117, %v4
  %v126 = select i1 %v124, float %v125, float %v117
  %v127 = fneg float %v3
  %v128 = insertelement <2 x float> poison, float %v3, i32 0
  %v129 = insertelement <2 x float> %v128, float %v3, i32 1
  %v130 = fmul <2 x float> %v5, %v129
  %v131 = fmul <2 x float> %v5, %v5
  %v132 = extractelement <2 x float> %v131, i32 0
  %v133 = extractelement <2 x float> %v131, i32 1
  %v134 = fadd float %v132, %v133
  %v135 = icmp eq i32 %v1, %v2
  %v136 = icmp ne i32 %v1, %v2
  %v137 = icmp ugt i32 %v1, %v2
  %v138 = icmp sgt i32 %v1, %v2
  %v139 = icmp uge i32 %v1, %v2
  %v140 = icmp sge i32 %v1, %v2
  %v141 = icmp ult i32 %v1, %v2
  %v142 = icmp slt i32 %v1, %v2
  %v143 = icmp ule i32 %v1, %v2
  %v144 = icmp sle i32 %v1, %v2
  %v145 = fcmp oeq float %v3, %v4
  %v146 = fcmp ueq float %v3, %v4
  %v147 = fcmp one float %v3, %v4
  %v148 = fcmp une float %v3, %v4
  %v149 = fcmp olt float %v3, %v4
  %v150 = fcmp ult float %v3, %v4
  %v151 = fcmp ogt float %v3, %v4
  %v152 = fcmp ugt float %v3, %v4
  %v153 = fcmp ole float %v3, %v4
  %v154 = fcmp ule float %v3, %v4
  %v155 = fcmp oge float %v3, %v4
  %v156 = fcmp uge float %v3, %v4
  %v157 = fcmp ord float %v3, %v4
  %v158 = fcmp uno float %v3, %v4
  %v159 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 3)
  %v160 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 516)
  %v161 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 504)
  %v162 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 264)
  %v163 = bitcast <2 x float> %v5 to <2 x i32>
  %v164 = icmp slt <2 x i32> %v163, zeroinitializer
  %v165 = extractelement <2 x i1> %v159, i32 0
  %v166 = extractelement <2 x i1> %v159, i32 1
  %v167 = or i1 %v165, %v166
  %v168 = extractelement <2 x i1> %v159, i32 0
  %v169 = extractelement <2 x i1> %v159, i32 1
  %v170 = and i1 %v168, %v169
  %v171 = and i1 %v167, %v170
  %v172 = or i1 %v167, %v170
  %v173 = icmp eq i1 %v167, %v170
  %v174 = icmp ne i1 %v167, %v170
  %v175 = xor i1 %v167, true
  %v176 = select i1 %v167, i32 %v1, i32 %v2
  ret void
}

declare float @__ocml_fmod_f32(float, float)
declare i32 @llvm.amdgcn.groupstaticsize()
declare i32 @llvm.bitreverse.i32(i32)
declare i32 @llvm.ctpop.i32(i32)
declare float @llvm.fma.f32(float, float, float)
declare i1 @llvm.is.constant.i32(i32)
declare <2 x i1> @llvm.is.fpclass.v2f32(<2 x float>, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
