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
  %v12 = or i32 %v1, %v2
  %v13 = and i32 %v12, %v11
  %v14 = xor i32 %v1, %v13
  %v15 = udiv i32 %v14, %v2
  %v16 = sdiv i32 %v1, %v2
  %v17 = call i32 @llvm.amdgcn.groupstaticsize()
  %v18 = and i32 %v17, 1073741824
  %v19 = or i32 %v1, %v2
  %v20 = and i32 %v19, %v18
  %v21 = xor i32 %v1, %v20
  %v22 = urem i32 %v21, %v2
  %v23 = srem i32 %v1, %v2
  %v24 = srem i32 %v1, %v2
  %v25 = icmp slt i32 %v24, 0
  %v26 = icmp slt i32 %v2, 0
  %v27 = xor i1 %v25, %v26
  %v28 = icmp ne i32 %v24, 0
  %v29 = and i1 %v27, %v28
  %v30 = add i32 %v24, %v2
  %v31 = select i1 %v29, i32 %v30, i32 %v24
  %v32 = and i32 %v1, %v2
  %v33 = or i32 %v1, %v2
  %v34 = xor i32 %v1, %v2
  %v35 = zext i8 %v6 to i32
  %v36 = shl i32 %v1, %v35
  %v37 = zext i8 %v6 to i32
  %v38 = lshr i32 %v1, %v37
  %v39 = zext i8 %v6 to i32
  %v40 = ashr i32 %v1, %v39
  %v41 = sub i32 0, %v1
  %v42 = xor i32 %v1, -1
  %v43 = call i32 @llvm.ctpop.i32(i32 %v1)
  %v44 = call i32 @llvm.bitreverse.i32(i32 %v1)
  %v45 = add i32 %v1, %v2
  %v46 = icmp ult i32 %v45, %v1
  %v47 = zext i1 %v46 to i32
  %v48 = insertvalue %struct.0 poison, i32 %v45, 0
  %v49 = insertvalue %struct.0 %v48, i32 %v47, 1
  %v50 = sub i32 %v1, %v2
  %v51 = icmp ult i32 %v1, %v2
  %v52 = zext i1 %v51 to i32
  %v53 = insertvalue %struct.0 poison, i32 %v50, 0
  %v54 = insertvalue %struct.0 %v53, i32 %v52, 1
  %v55 = mul i32 %v1, %v2
  %v56 = zext i32 %v1 to i64
  %v57 = zext i32 %v2 to i64
  %v58 = mul i64 %v56, %v57
  %v59 = lshr i64 %v58, 32
  %v60 = trunc i64 %v59 to i32
  %v61 = insertvalue %struct.0 poison, i32 %v55, 0
  %v62 = insertvalue %struct.0 %v61, i32 %v60, 1
  %v63 = mul i32 %v1, %v2
  %v64 = sext i32 %v1 to i64
  %v65 = sext i32 %v2 to i64
  %v66 = mul i64 %v64, %v65
  %v67 = lshr i64 %v66, 32
  %v68 = trunc i64 %v67 to i32
  %v69 = insertvalue %struct.0 poison, i32 %v63, 0
  %v70 = insertvalue %struct.0 %v69, i32 %v68, 1
  %v71 = zext i8 %v6 to i32
  %v72 = sub i32 32, %v2
  %v73 = sub i32 %v72, %v71
  %v74 = shl i32 %v1, %v73
  %v75 = ashr i32 %v74, %v72
  %v76 = icmp eq i32 %v2, 0
  %v77 = select i1 %v76, i32 0, i32 %v75
  %v78 = zext i8 %v6 to i32
  %v79 = sub i32 32, %v2
  %v80 = sub i32 %v79, %v78
  %v81 = shl i32 %v1, %v80
  %v82 = lshr i32 %v81, %v79
  %v83 = icmp eq i32 %v2, 0
  %v84 = select i1 %v83, i32 0, i32 %v82
  %v85 = zext i8 %v6 to i32
  %v86 = zext i8 %v6 to i32
  %v87 = sub i32 32, %v86
  %v88 = lshr i32 -1, %v87
  %v89 = shl i32 %v88, %v85
  %v90 = shl i32 %v2, %v85
  %v91 = xor i32 %v1, %v90
  %v92 = and i32 %v91, %v89
  %v93 = xor i32 %v1, %v92
  %v94 = icmp eq i32 %v86, 0
  %v95 = select i1 %v94, i32 %v1, i32 %v93
  %v96 = fadd float %v3, %v4
  %v97 = fsub float %v3, %v4
  %v98 = fmul float %v3, %v4
  %v99 = fdiv float %v3, %v4
  %v100 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v101 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v102 = bitcast float %v101 to i32
  %v103 = icmp slt i32 %v102, 0
  %v104 = bitcast float %v4 to i32
  %v105 = icmp slt i32 %v104, 0
  %v106 = xor i1 %v103, %v105
  %v107 = fcmp one float %v101, 0x0000000000000000
  %v108 = and i1 %v106, %v107
  %v109 = fadd float %v101, %v4
  %v110 = select i1 %v108, float %v109, float %v101
  %v111 = fneg float %v3
  %v112 = insertelement <2 x float> poison, float %v3, i32 0
  %v113 = insertelement <2 x float> %v112, float %v3, i32 1
  %v114 = fmul <2 x float> %v5, %v113
  %v115 = fmul <2 x float> %v5, %v5
  %v116 = extractelement <2 x float> %v115, i32 0
  %v117 = extractelement <2 x float> %v115, i32 1
  %v118 = fadd float %v116, %v117
  %v119 = icmp eq i32 %v1, %v2
  %v120 = icmp ne i32 %v1, %v2
  %v121 = icmp ugt i32 %v1, %v2
  %v122 = icmp sgt i32 %v1, %v2
  %v123 = icmp uge i32 %v1, %v2
  %v124 = icmp sge i32 %v1, %v2
  %v125 = icmp ult i32 %v1, %v2
  %v126 = icmp slt i32 %v1, %v2
  %v127 = icmp ule i32 %v1, %v2
  %v128 = icmp sle i32 %v1, %v2
  %v129 = fcmp oeq float %v3, %v4
  %v130 = fcmp ueq float %v3, %v4
  %v131 = fcmp one float %v3, %v4
  %v132 = fcmp une float %v3, %v4
  %v133 = fcmp olt float %v3, %v4
  %v134 = fcmp ult float %v3, %v4
  %v135 = fcmp ogt float %v3, %v4
  %v136 = fcmp ugt float %v3, %v4
  %v137 = fcmp ole float %v3, %v4
  %v138 = fcmp ule float %v3, %v4
  %v139 = fcmp oge float %v3, %v4
  %v140 = fcmp uge float %v3, %v4
  %v141 = fcmp ord float %v3, %v4
  %v142 = fcmp uno float %v3, %v4
  %v143 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 3)
  %v144 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 516)
  %v145 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 504)
  %v146 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 264)
  %v147 = bitcast <2 x float> %v5 to <2 x i32>
  %v148 = icmp slt <2 x i32> %v147, zeroinitializer
  %v149 = extractelement <2 x i1> %v143, i32 0
  %v150 = extractelement <2 x i1> %v143, i32 1
  %v151 = or i1 %v149, %v150
  %v152 = extractelement <2 x i1> %v143, i32 0
  %v153 = extractelement <2 x i1> %v143, i32 1
  %v154 = and i1 %v152, %v153
  %v155 = and i1 %v151, %v154
  %v156 = or i1 %v151, %v154
  %v157 = icmp eq i1 %v151, %v154
  %v158 = icmp ne i1 %v151, %v154
  %v159 = xor i1 %v151, true
  %v160 = select i1 %v151, i32 %v1, i32 %v2
  ret void
}

declare float @__ocml_fmod_f32(float, float)
declare i32 @llvm.amdgcn.groupstaticsize()
declare i32 @llvm.bitreverse.i32(i32)
declare i32 @llvm.ctpop.i32(i32)
declare <2 x i1> @llvm.is.fpclass.v2f32(<2 x float>, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
