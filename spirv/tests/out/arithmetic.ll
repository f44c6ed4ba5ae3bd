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
  %v107 = fsub float %v3, %v4
  %v108 = fmul float %v3, %v4
  %v109 = fdiv float %v3, %v4
  %v110 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v111 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v112 = bitcast float %v111 to i32
  %v113 = icmp slt i32 %v112, 0
  %v114 = bitcast float %v4 to i32
  %v115 = icmp slt i32 %v114, 0
  %v116 = xor i1 %v113, %v115
  %v117 = fcmp one float %v111, 0x0000000000000000
  %v118 = and i1 %v116, %v117
  %v119 = fadd float %v111, %v4
  %v120 = select i1 %v118, float %v119, float %v111
  %v121 = fneg float %v3
  %v122 = insertelement <2 x float> poison, float %v3, i32 0
  %v123 = insertelement <2 x float> %v122, float %v3, i32 1
  %v124 = fmul <2 x float> %v5, %v123
  %v125 = fmul <2 x float> %v5, %v5
  %v126 = extractelement <2 x float> %v125, i32 0
  %v127 = extractelement <2 x float> %v125, i32 1
  %v128 = fadd float %v126, %v127
  %v129 = icmp eq i32 %v1, %v2
  %v130 = icmp ne i32 %v1, %v2
  %v131 = icmp ugt i32 %v1, %v2
  %v132 = icmp sgt i32 %v1, %v2
  %v133 = icmp uge i32 %v1, %v2
  %v134 = icmp sge i32 %v1, %v2
  %v135 = icmp ult i32 %v1, %v2
  %v136 = icmp slt i32 %v1, %v2
  %v137 = icmp ule i32 %v1, %v2
  %v138 = icmp sle i32 %v1, %v2
  %v139 = fcmp oeq float %v3, %v4
  %v140 = fcmp ueq float %v3, %v4
  %v141 = fcmp one float %v3, %v4
  %v142 = fcmp une float %v3, %v4
  %v143 = fcmp olt float %v3, %v4
  %v144 = fcmp ult float %v3, %v4
  %v145 = fcmp ogt float %v3, %v4
  %v146 = fcmp ugt float %v3, %v4
  %v147 = fcmp ole float %v3, %v4
  %v148 = fcmp ule float %v3, %v4
  %v149 = fcmp oge float %v3, %v4
  %v150 = fcmp uge float %v3, %v4
  %v151 = fcmp ord float %v3, %v4
  %v152 = fcmp uno float %v3, %v4
  %v153 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 3)
  %v154 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 516)
  %v155 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 504)
  %v156 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 264)
  %v157 = bitcast <2 x float> %v5 to <2 x i32>
  %v158 = icmp slt <2 x i32> %v157, zeroinitializer
  %v159 = extractelement <2 x i1> %v153, i32 0
  %v160 = extractelement <2 x i1> %v153, i32 1
  %v161 = or i1 %v159, %v160
  %v162 = extractelement <2 x i1> %v153, i32 0
  %v163 = extractelement <2 x i1> %v153, i32 1
  %v164 = and i1 %v162, %v163
  %v165 = and i1 %v161, %v164
  %v166 = or i1 %v161, %v164
  %v167 = icmp eq i1 %v161, %v164
  %v168 = icmp ne i1 %v161, %v164
  %v169 = xor i1 %v161, true
  %v170 = select i1 %v161, i32 %v1, i32 %v2
  ret void
}

declare float @__ocml_fmod_f32(float, float)
declare i32 @llvm.amdgcn.groupstaticsize()
declare i32 @llvm.bitreverse.i32(i32)
declare i32 @llvm.ctpop.i32(i32)
declare i1 @llvm.is.constant.i32(i32)
declare <2 x i1> @llvm.is.fpclass.v2f32(<2 x float>, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
