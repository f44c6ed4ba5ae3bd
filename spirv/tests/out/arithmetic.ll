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
  %v10 = udiv i32 %v1, %v2
  %v11 = sdiv i32 %v1, %v2
  %v12 = urem i32 %v1, %v2
  %v13 = srem i32 %v1, %v2
  %v14 = srem i32 %v1, %v2
  %v15 = icmp slt i32 %v14, 0
  %v16 = icmp slt i32 %v2, 0
  %v17 = xor i1 %v15, %v16
  %v18 = icmp ne i32 %v14, 0
  %v19 = and i1 %v17, %v18
  %v20 = add i32 %v14, %v2
  %v21 = select i1 %v19, i32 %v20, i32 %v14
  %v22 = and i32 %v1, %v2
  %v23 = or i32 %v1, %v2
  %v24 = xor i32 %v1, %v2
  %v25 = zext i8 %v6 to i32
  %v26 = shl i32 %v1, %v25
  %v27 = zext i8 %v6 to i32
  %v28 = lshr i32 %v1, %v27
  %v29 = zext i8 %v6 to i32
  %v30 = ashr i32 %v1, %v29
  %v31 = sub i32 0, %v1
  %v32 = xor i32 %v1, -1
  %v33 = call i32 @llvm.ctpop.i32(i32 %v1)
  %v34 = call i32 @llvm.bitreverse.i32(i32 %v1)
  %v35 = add i32 %v1, %v2
  %v36 = icmp ult i32 %v35, %v1
  %v37 = zext i1 %v36 to i32
  %v38 = insertvalue %struct.0 poison, i32 %v35, 0
  %v39 = insertvalue %struct.0 %v38, i32 %v37, 1
  %v40 = sub i32 %v1, %v2
  %v41 = icmp ult i32 %v1, %v2
  %v42 = zext i1 %v41 to i32
  %v43 = insertvalue %struct.0 poison, i32 %v40, 0
  %v44 = insertvalue %struct.0 %v43, i32 %v42, 1
  %v45 = mul i32 %v1, %v2
  %v46 = zext i32 %v1 to i64
  %v47 = zext i32 %v2 to i64
  %v48 = mul i64 %v46, %v47
  %v49 = lshr i64 %v48, 32
  %v50 = trunc i64 %v49 to i32
  %v51 = insertvalue %struct.0 poison, i32 %v45, 0
  %v52 = insertvalue %struct.0 %v51, i32 %v50, 1
  %v53 = mul i32 %v1, %v2
  %v54 = sext i32 %v1 to i64
  %v55 = sext i32 %v2 to i64
  %v56 = mul i64 %v54, %v55
  %v57 = lshr i64 %v56, 32
  %v58 = trunc i64 %v57 to i32
  %v59 = insertvalue %struct.0 poison, i32 %v53, 0
  %v60 = insertvalue %struct.0 %v59, i32 %v58, 1
  %v61 = zext i8 %v6 to i32
  %v62 = sub i32 32, %v2
  %v63 = sub i32 %v62, %v61
  %v64 = shl i32 %v1, %v63
  %v65 = ashr i32 %v64, %v62
  %v66 = icmp eq i32 %v2, 0
  %v67 = select i1 %v66, i32 0, i32 %v65
  %v68 = zext i8 %v6 to i32
  %v69 = sub i32 32, %v2
  %v70 = sub i32 %v69, %v68
  %v71 = shl i32 %v1, %v70
  %v72 = lshr i32 %v71, %v69
  %v73 = icmp eq i32 %v2, 0
  %v74 = select i1 %v73, i32 0, i32 %v72
  %v75 = zext i8 %v6 to i32
  %v76 = zext i8 %v6 to i32
  %v77 = sub i32 32, %v76
  %v78 = lshr i32 -1, %v77
  %v79 = shl i32 %v78, %v75
  %v80 = shl i32 %v2, %v75
  %v81 = xor i32 %v1, %v80
  %v82 = and i32 %v81, %v79
  %v83 = xor i32 %v1, %v82
  %v84 = icmp eq i32 %v76, 0
  %v85 = select i1 %v84, i32 %v1, i32 %v83
  %v86 = fadd float %v3, %v4
  %v87 = fsub float %v3, %v4
  %v88 = fmul float %v3, %v4
  %v89 = fdiv float %v3, %v4
  %v90 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v91 = call float @__ocml_fmod_f32(float %v3, float %v4)
  %v92 = bitcast float %v91 to i32
  %v93 = icmp slt i32 %v92, 0
  %v94 = bitcast float %v4 to i32
  %v95 = icmp slt i32 %v94, 0
  %v96 = xor i1 %v93, %v95
  %v97 = fcmp one float %v91, 0x0000000000000000
  %v98 = and i1 %v96, %v97
  %v99 = fadd float %v91, %v4
  %v100 = select i1 %v98, float %v99, float %v91
  %v101 = fneg float %v3
  %v102 = insertelement <2 x float> poison, float %v3, i32 0
  %v103 = insertelement <2 x float> %v102, float %v3, i32 1
  %v104 = fmul <2 x float> %v5, %v103
  %v105 = fmul <2 x float> %v5, %v5
  %v106 = extractelement <2 x float> %v105, i32 0
  %v107 = extractelement <2 x float> %v105, i32 1
  %v108 = fadd float %v106, %v107
  %v109 = icmp eq i32 %v1, %v2
  %v110 = icmp ne i32 %v1, %v2
  %v111 = icmp ugt i32 %v1, %v2
  %v112 = icmp sgt i32 %v1, %v2
  %v113 = icmp uge i32 %v1, %v2
  %v114 = icmp sge i32 %v1, %v2
  %v115 = icmp ult i32 %v1, %v2
  %v116 = icmp slt i32 %v1, %v2
  %v117 = icmp ule i32 %v1, %v2
  %v118 = icmp sle i32 %v1, %v2
  %v119 = fcmp oeq float %v3, %v4
  %v120 = fcmp ueq float %v3, %v4
  %v121 = fcmp one float %v3, %v4
  %v122 = fcmp une float %v3, %v4
  %v123 = fcmp olt float %v3, %v4
  %v124 = fcmp ult float %v3, %v4
  %v125 = fcmp ogt float %v3, %v4
  %v126 = fcmp ugt float %v3, %v4
  %v127 = fcmp ole float %v3, %v4
  %v128 = fcmp ule float %v3, %v4
  %v129 = fcmp oge float %v3, %v4
  %v130 = fcmp uge float %v3, %v4
  %v131 = fcmp ord float %v3, %v4
  %v132 = fcmp uno float %v3, %v4
  %v133 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 3)
  %v134 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 516)
  %v135 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 504)
  %v136 = call <2 x i1> @llvm.is.fpclass.v2f32(<2 x float> %v5, i32 264)
  %v137 = bitcast <2 x float> %v5 to <2 x i32>
  %v138 = icmp slt <2 x i32> %v137, zeroinitializer
  %v139 = extractelement <2 x i1> %v133, i32 0
  %v140 = extractelement <2 x i1> %v133, i32 1
  %v141 = or i1 %v139, %v140
  %v142 = extractelement <2 x i1> %v133, i32 0
  %v143 = extractelement <2 x i1> %v133, i32 1
  %v144 = and i1 %v142, %v143
  %v145 = and i1 %v141, %v144
  %v146 = or i1 %v141, %v144
  %v147 = icmp eq i1 %v141, %v144
  %v148 = icmp ne i1 %v141, %v144
  %v149 = xor i1 %v141, true
  %v150 = select i1 %v141, i32 %v1, i32 %v2
  ret void
}

declare float @__ocml_fmod_f32(float, float)
declare i32 @llvm.bitreverse.i32(i32)
declare i32 @llvm.ctpop.i32(i32)
declare <2 x i1> @llvm.is.fpclass.v2f32(<2 x float>, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
