target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1, align 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_daz_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1, align 1

define protected amdgpu_kernel void @images(ptr addrspace(4) %v1, ptr addrspace(4) %v2, i64 %v3, float %v4) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(ptr addrspace(4) %v1, ptr addrspace(4) %v2, i64 %v3, float %v4)
  ret void
}

define internal void @function.1(ptr addrspace(4) %v1, ptr addrspace(4) %v2, i64 %v3, float %v4) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v5 = call i32 @__ockl_image_width_2D(ptr addrspace(4) %v1)
  %v6 = call i32 @__ockl_image_height_2D(ptr addrspace(4) %v1)
  %v7 = insertelement <2 x i32> poison, i32 %v5, i32 0
  %v8 = insertelement <2 x i32> %v7, i32 %v6, i32 1
  %v9 = call i32 @__ockl_image_channel_data_type_2D(ptr addrspace(4) %v1)
  %v10 = extractelement <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 15, i32 5, i32 4, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14>, i32 %v9
  %v11 = extractelement <2 x i32> %v8, i32 0
  %v12 = extractelement <2 x i32> %v8, i32 1
  %v13 = insertelement <2 x i32> poison, i32 %v11, i32 0
  %v14 = insertelement <2 x i32> %v13, i32 %v12, i32 1
  %v15 = call <4 x half> @__ockl_image_loadh_2D(ptr addrspace(4) %v1, <2 x i32> %v14)
  %v16 = extractelement <4 x half> %v15, i32 0
  %v17 = extractelement <4 x half> %v15, i32 1
  %v18 = extractelement <4 x half> %v15, i32 2
  %v19 = extractelement <4 x half> %v15, i32 3
  %v20 = insertelement <4 x half> poison, half %v16, i32 0
  %v21 = insertelement <4 x half> %v20, half %v17, i32 1
  %v22 = insertelement <4 x half> %v21, half %v18, i32 2
  %v23 = insertelement <4 x half> %v22, half %v19, i32 3
  %v24 = extractelement <2 x i32> %v8, i32 0
  %v25 = extractelement <2 x i32> %v8, i32 1
  %v26 = insertelement <2 x i32> poison, i32 %v24, i32 0
  %v27 = insertelement <2 x i32> %v26, i32 %v25, i32 1
  %v28 = extractelement <4 x half> %v23, i32 0
  %v29 = extractelement <4 x half> %v23, i32 1
  %v30 = extractelement <4 x half> %v23, i32 2
  %v31 = extractelement <4 x half> %v23, i32 3
  %v32 = insertelement <4 x half> poison, half %v28, i32 0
  %v33 = insertelement <4 x half> %v32, half %v29, i32 1
  %v34 = insertelement <4 x half> %v33, half %v30, i32 2
  %v35 = insertelement <4 x half> %v34, half %v31, i32 3
  call void @__ockl_image_storeh_2D(ptr addrspace(4) %v1, <2 x i32> %v27, <4 x half> %v35)
  %v36 = ptrtoint ptr addrspace(4) %v2 to i64
  %v37 = shl i64 %v3, 56
  %v38 = or i64 %v37, -9223372036854775808
  %v39 = or i64 %v36, %v38
  %v40 = inttoptr i64 %v39 to ptr addrspace(4)
  %v41 = ptrtoint ptr addrspace(4) %v40 to i64
  %v42 = icmp slt i64 %v41, 0
  br i1 %v42, label %b2, label %b3
b2:
  %v43 = ptrtoint ptr addrspace(4) %v40 to i64
  %v44 = and i64 %v43, 72057594037927935
  %v45 = inttoptr i64 %v44 to ptr addrspace(4)
  %v46 = lshr i64 %v41, 56
  %v47 = trunc i64 %v46 to i32
  %v48 = and i32 %v47, 28
  %v49 = icmp eq i32 %v48, 8
  %v50 = and i32 %v47, 28
  %v51 = icmp eq i32 %v50, 12
  %v52 = and i32 %v47, 28
  %v53 = icmp eq i32 %v52, 16
  %v54 = and i32 %v47, 2
  %v55 = icmp eq i32 %v54, 2
  %v56 = and i32 %v47, 1
  %v57 = icmp eq i32 %v56, 1
  %v58 = call i32 @__ockl_image_width_1D(ptr addrspace(4) %v45)
  %v59 = call float @llvm.floor.f32(float %v4)
  %v60 = fsub float %v4, %v59
  %v61 = fmul float %v4, 0x3FE0000000000000
  %v62 = call float @llvm.rint.f32(float %v61)
  %v63 = fadd float %v62, %v62
  %v64 = fsub float %v4, %v63
  %v65 = call float @llvm.fabs.f32(float %v64)
  %v66 = select i1 %v51, float %v60, float %v4
  %v67 = select i1 %v53, float %v65, float %v66
  %v68 = uitofp i32 %v58 to float
  %v69 = fmul float %v67, %v68
  %v70 = select i1 %v57, float %v69, float %v4
  %v71 = call i32 @__ockl_image_channel_order_2D(ptr addrspace(4) %v45)
  %v72 = extractelement <20 x i32> <i32 1, i32 0, i32 10, i32 2, i32 11, i32 3, i32 4, i32 12, i32 5, i32 6, i32 7, i32 19, i32 15, i32 16, i32 17, i32 18, i32 8, i32 9, i32 13, i32 14>, i32 %v71
  %v73 = icmp eq i32 %v72, 0
  %v74 = or i1 false, %v73
  %v75 = icmp eq i32 %v72, 2
  %v76 = or i1 %v74, %v75
  %v77 = icmp eq i32 %v72, 4
  %v78 = or i1 %v76, %v77
  %v79 = icmp eq i32 %v72, 9
  %v80 = or i1 %v78, %v79
  %v81 = select i1 %v80, float 0x3FF0000000000000, float 0x0000000000000000
  %v82 = insertelement <4 x float> zeroinitializer, float %v81, i32 3
  br i1 %v55, label %b5, label %b6
b5:
  %v83 = fsub float %v70, 0x3FE0000000000000
  %v84 = call float @llvm.floor.f32(float %v83)
  %v85 = call i32 @llvm.fptosi.sat.i32.f32(float %v84)
  %v86 = call i32 @llvm.smin.i32(i32 %v85, i32 1073741824)
  %v87 = fsub float %v83, %v84
  %v88 = add i32 %v86, 1
  %v89 = fsub float 0x3FF0000000000000, %v87
  %v90 = icmp slt i32 %v86, 0
  %v91 = icmp uge i32 %v86, %v58
  %v92 = sub i32 %v58, 1
  %v93 = select i1 %v90, i32 %v92, i32 0
  %v94 = call i32 @llvm.smax.i32(i32 %v86, i32 0)
  %v95 = sub i32 %v58, 1
  %v96 = call i32 @llvm.smin.i32(i32 %v94, i32 %v95)
  %v97 = and i1 %v51, %v91
  %v98 = select i1 %v97, i32 %v93, i32 %v96
  %v99 = and i1 %v49, %v91
  %v100 = icmp slt i32 %v88, 0
  %v101 = icmp uge i32 %v88, %v58
  %v102 = sub i32 %v58, 1
  %v103 = select i1 %v100, i32 %v102, i32 0
  %v104 = call i32 @llvm.smax.i32(i32 %v88, i32 0)
  %v105 = sub i32 %v58, 1
  %v106 = call i32 @llvm.smin.i32(i32 %v104, i32 %v105)
  %v107 = and i1 %v51, %v101
  %v108 = select i1 %v107, i32 %v103, i32 %v106
  %v109 = and i1 %v49, %v101
  %v110 = fmul float 0x3FF0000000000000, %v89
  %v111 = fmul float 0x3FF0000000000000, %v87
  %v112 = or i1 false, %v99
  %v113 = insertelement <1 x i32> poison, i32 %v98, i32 0
  %v114 = extractelement <1 x i32> %v113, i32 0
  %v115 = call <4 x float> @__ockl_image_load_1D(ptr addrspace(4) %v45, i32 %v114)
  %v116 = select i1 %v112, <4 x float> %v82, <4 x float> %v115
  %v117 = insertelement <4 x float> poison, float %v110, i32 0
  %v118 = insertelement <4 x float> %v117, float %v110, i32 1
  %v119 = insertelement <4 x float> %v118, float %v110, i32 2
  %v120 = insertelement <4 x float> %v119, float %v110, i32 3
  %v121 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v116, <4 x float> %v120, <4 x float> zeroinitializer)
  %v122 = or i1 false, %v109
  %v123 = insertelement <1 x i32> poison, i32 %v108, i32 0
  %v124 = extractelement <1 x i32> %v123, i32 0
  %v125 = call <4 x float> @__ockl_image_load_1D(ptr addrspace(4) %v45, i32 %v124)
  %v126 = select i1 %v122, <4 x float> %v82, <4 x float> %v125
  %v127 = insertelement <4 x float> poison, float %v111, i32 0
  %v128 = insertelement <4 x float> %v127, float %v111, i32 1
  %v129 = insertelement <4 x float> %v128, float %v111, i32 2
  %v130 = insertelement <4 x float> %v129, float %v111, i32 3
  %v131 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v126, <4 x float> %v130, <4 x float> %v121)
  br label %b7
b6:
  %v132 = call float @llvm.floor.f32(float %v70)
  %v133 = call i32 @llvm.fptosi.sat.i32.f32(float %v132)
  %v134 = call i32 @llvm.smin.i32(i32 %v133, i32 1073741824)
  %v135 = fsub float %v70, %v132
  %v136 = icmp slt i32 %v134, 0
  %v137 = icmp uge i32 %v134, %v58
  %v138 = sub i32 %v58, 1
  %v139 = select i1 %v136, i32 %v138, i32 0
  %v140 = call i32 @llvm.smax.i32(i32 %v134, i32 0)
  %v141 = sub i32 %v58, 1
  %v142 = call i32 @llvm.smin.i32(i32 %v140, i32 %v141)
  %v143 = and i1 %v51, %v137
  %v144 = select i1 %v143, i32 %v139, i32 %v142
  %v145 = and i1 %v49, %v137
  %v146 = or i1 false, %v145
  %v147 = insertelement <1 x i32> poison, i32 %v144, i32 0
  %v148 = extractelement <1 x i32> %v147, i32 0
  %v149 = call <4 x float> @__ockl_image_load_1D(ptr addrspace(4) %v45, i32 %v148)
  %v150 = select i1 %v146, <4 x float> %v82, <4 x float> %v149
  br label %b7
b7:
  %v151 = phi <4 x float> [ %v131, %b5 ], [ %v150, %b6 ]
  br label %b4
b3:
  %v152 = getelementptr i8, ptr addrspace(4) %v40, i64 48
  %v153 = call <4 x float> @__ockl_image_sample_1D(ptr addrspace(4) %v40, ptr addrspace(4) %v152, float %v4)
  br label %b4
b4:
  %v154 = phi <4 x float> [ %v151, %b7 ], [ %v153, %b3 ]
  %v155 = extractelement <4 x float> %v154, i32 0
  %v156 = extractelement <4 x float> %v154, i32 1
  %v157 = extractelement <4 x float> %v154, i32 2
  %v158 = extractelement <4 x float> %v154, i32 3
  %v159 = insertelement <4 x float> poison, float %v155, i32 0
  %v160 = insertelement <4 x float> %v159, float %v156, i32 1
  %v161 = insertelement <4 x float> %v160, float %v157, i32 2
  %v162 = insertelement <4 x float> %v161, float %v158, i32 3
  %v163 = extractelement <4 x float> %v162, i32 0
  %v164 = extractelement <4 x float> %v162, i32 1
  %v165 = extractelement <4 x float> %v162, i32 2
  %v166 = extractelement <4 x float> %v162, i32 3
  %v167 = insertelement <4 x float> poison, float %v163, i32 0
  %v168 = insertelement <4 x float> %v167, float %v164, i32 1
  %v169 = insertelement <4 x float> %v168, float %v165, i32 2
  %v170 = insertelement <4 x float> %v169, float %v166, i32 3
  call void @__ockl_image_store_1D(ptr addrspace(4) %v2, i32 %v10, <4 x float> %v170)
  ret void
}

declare i32 @__ockl_image_channel_data_type_2D(ptr addrspace(4))
declare i32 @__ockl_image_channel_order_2D(ptr addrspace(4))
declare i32 @__ockl_image_height_2D(ptr addrspace(4))
declare <4 x float> @__ockl_image_load_1D(ptr addrspace(4), i32)
declare <4 x half> @__ockl_image_loadh_2D(ptr addrspace(4), <2 x i32>)
declare <4 x float> @__ockl_image_sample_1D(ptr addrspace(4), ptr addrspace(4), float)
declare void @__ockl_image_store_1D(ptr addrspace(4), i32, <4 x float>)
declare void @__ockl_image_storeh_2D(ptr addrspace(4), <2 x i32>, <4 x half>)
declare i32 @__ockl_image_width_1D(ptr addrspace(4))
declare i32 @__ockl_image_width_2D(ptr addrspace(4))
declare float @llvm.fabs.f32(float)
declare float @llvm.floor.f32(float)
declare <4 x float> @llvm.fmuladd.v4f32(<4 x float>, <4 x float>, <4 x float>)
declare i32 @llvm.fptosi.sat.i32.f32(float)
declare float @llvm.rint.f32(float)
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)

attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
