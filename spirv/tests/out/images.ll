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
  %v11 = call <4 x half> @__ockl_image_loadh_2D(ptr addrspace(4) %v1, <2 x i32> %v8)
  %v12 = extractelement <4 x half> %v11, i32 0
  %v13 = extractelement <4 x half> %v11, i32 1
  %v14 = extractelement <4 x half> %v11, i32 2
  %v15 = extractelement <4 x half> %v11, i32 3
  %v16 = insertelement <4 x half> poison, half %v12, i32 0
  %v17 = insertelement <4 x half> %v16, half %v13, i32 1
  %v18 = insertelement <4 x half> %v17, half %v14, i32 2
  %v19 = insertelement <4 x half> %v18, half %v15, i32 3
  call void @__ockl_image_storeh_2D(ptr addrspace(4) %v1, <2 x i32> %v8, <4 x half> %v19)
  %v20 = ptrtoint ptr addrspace(4) %v2 to i64
  %v21 = shl i64 %v3, 56
  %v22 = or i64 %v21, -9223372036854775808
  %v23 = or i64 %v20, %v22
  %v24 = inttoptr i64 %v23 to ptr addrspace(4)
  %v25 = ptrtoint ptr addrspace(4) %v24 to i64
  %v26 = icmp slt i64 %v25, 0
  br i1 %v26, label %b2, label %b3
b2:
  %v27 = ptrtoint ptr addrspace(4) %v24 to i64
  %v28 = and i64 %v27, 72057594037927935
  %v29 = inttoptr i64 %v28 to ptr addrspace(4)
  %v30 = lshr i64 %v25, 56
  %v31 = trunc i64 %v30 to i32
  %v32 = and i32 %v31, 28
  %v33 = icmp eq i32 %v32, 8
  %v34 = and i32 %v31, 28
  %v35 = icmp eq i32 %v34, 12
  %v36 = and i32 %v31, 28
  %v37 = icmp eq i32 %v36, 16
  %v38 = and i32 %v31, 2
  %v39 = icmp eq i32 %v38, 2
  %v40 = and i32 %v31, 1
  %v41 = icmp eq i32 %v40, 1
  %v42 = call i32 @__ockl_image_width_1D(ptr addrspace(4) %v29)
  %v43 = call float @llvm.floor.f32(float %v4)
  %v44 = fsub float %v4, %v43
  %v45 = fmul float %v4, 0x3FE0000000000000
  %v46 = call float @llvm.rint.f32(float %v45)
  %v47 = fadd float %v46, %v46
  %v48 = fsub float %v4, %v47
  %v49 = call float @llvm.fabs.f32(float %v48)
  %v50 = select i1 %v35, float %v44, float %v4
  %v51 = select i1 %v37, float %v49, float %v50
  %v52 = uitofp i32 %v42 to float
  %v53 = fmul float %v51, %v52
  %v54 = select i1 %v41, float %v53, float %v4
  %v55 = call i32 @__ockl_image_channel_order_2D(ptr addrspace(4) %v29)
  %v56 = extractelement <20 x i32> <i32 1, i32 0, i32 10, i32 2, i32 11, i32 3, i32 4, i32 12, i32 5, i32 6, i32 7, i32 19, i32 15, i32 16, i32 17, i32 18, i32 8, i32 9, i32 13, i32 14>, i32 %v55
  %v57 = icmp eq i32 %v56, 0
  %v58 = or i1 false, %v57
  %v59 = icmp eq i32 %v56, 2
  %v60 = or i1 %v58, %v59
  %v61 = icmp eq i32 %v56, 4
  %v62 = or i1 %v60, %v61
  %v63 = icmp eq i32 %v56, 9
  %v64 = or i1 %v62, %v63
  %v65 = select i1 %v64, float 0x3FF0000000000000, float 0x0000000000000000
  %v66 = insertelement <4 x float> zeroinitializer, float %v65, i32 3
  br i1 %v39, label %b5, label %b6
b5:
  %v67 = fsub float %v54, 0x3FE0000000000000
  %v68 = call float @llvm.floor.f32(float %v67)
  %v69 = call i32 @llvm.fptosi.sat.i32.f32(float %v68)
  %v70 = call i32 @llvm.smin.i32(i32 %v69, i32 1073741824)
  %v71 = fsub float %v67, %v68
  %v72 = add i32 %v70, 1
  %v73 = fsub float 0x3FF0000000000000, %v71
  %v74 = icmp slt i32 %v70, 0
  %v75 = icmp uge i32 %v70, %v42
  %v76 = sub i32 %v42, 1
  %v77 = select i1 %v74, i32 %v76, i32 0
  %v78 = call i32 @llvm.smax.i32(i32 %v70, i32 0)
  %v79 = sub i32 %v42, 1
  %v80 = call i32 @llvm.smin.i32(i32 %v78, i32 %v79)
  %v81 = and i1 %v35, %v75
  %v82 = select i1 %v81, i32 %v77, i32 %v80
  %v83 = and i1 %v33, %v75
  %v84 = icmp slt i32 %v72, 0
  %v85 = icmp uge i32 %v72, %v42
  %v86 = sub i32 %v42, 1
  %v87 = select i1 %v84, i32 %v86, i32 0
  %v88 = call i32 @llvm.smax.i32(i32 %v72, i32 0)
  %v89 = sub i32 %v42, 1
  %v90 = call i32 @llvm.smin.i32(i32 %v88, i32 %v89)
  %v91 = and i1 %v35, %v85
  %v92 = select i1 %v91, i32 %v87, i32 %v90
  %v93 = and i1 %v33, %v85
  %v94 = fmul float 0x3FF0000000000000, %v73
  %v95 = fmul float 0x3FF0000000000000, %v71
  %v96 = or i1 false, %v83
  %v97 = insertelement <1 x i32> poison, i32 %v82, i32 0
  %v98 = extractelement <1 x i32> %v97, i32 0
  %v99 = call <4 x float> @__ockl_image_load_1D(ptr addrspace(4) %v29, i32 %v98)
  %v100 = select i1 %v96, <4 x float> %v66, <4 x float> %v99
  %v101 = insertelement <4 x float> poison, float %v94, i32 0
  %v102 = insertelement <4 x float> %v101, float %v94, i32 1
  %v103 = insertelement <4 x float> %v102, float %v94, i32 2
  %v104 = insertelement <4 x float> %v103, float %v94, i32 3
  %v105 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v100, <4 x float> %v104, <4 x float> zeroinitializer)
  %v106 = or i1 false, %v93
  %v107 = insertelement <1 x i32> poison, i32 %v92, i32 0
  %v108 = extractelement <1 x i32> %v107, i32 0
  %v109 = call <4 x float> @__ockl_image_load_1D(ptr addrspace(4) %v29, i32 %v108)
  %v110 = select i1 %v106, <4 x float> %v66, <4 x float> %v109
  %v111 = insertelement <4 x float> poison, float %v95, i32 0
  %v112 = insertelement <4 x float> %v111, float %v95, i32 1
  %v113 = insertelement <4 x float> %v112, float %v95, i32 2
  %v114 = insertelement <4 x float> %v113, float %v95, i32 3
  %v115 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v110, <4 x float> %v114, <4 x float> %v105)
  br label %b7
b6:
  %v116 = call float @llvm.floor.f32(float %v54)
  %v117 = call i32 @llvm.fptosi.sat.i32.f32(float %v116)
  %v118 = call i32 @llvm.smin.i32(i32 %v117, i32 1073741824)
  %v119 = fsub float %v54, %v116
  %v120 = icmp slt i32 %v118, 0
  %v121 = icmp uge i32 %v118, %v42
  %v122 = sub i32 %v42, 1
  %v123 = select i1 %v120, i32 %v122, i32 0
  %v124 = call i32 @llvm.smax.i32(i32 %v118, i32 0)
  %v125 = sub i32 %v42, 1
  %v126 = call i32 @llvm.smin.i32(i32 %v124, i32 %v125)
  %v127 = and i1 %v35, %v121
  %v128 = select i1 %v127, i32 %v123, i32 %v126
  %v129 = and i1 %v33, %v121
  %v130 = or i1 false, %v129
  %v131 = insertelement <1 x i32> poison, i32 %v128, i32 0
  %v132 = extractelement <1 x i32> %v131, i32 0
  %v133 = call <4 x float> @__ockl_image_load_1D(ptr addrspace(4) %v29, i32 %v132)
  %v134 = select i1 %v130, <4 x float> %v66, <4 x float> %v133
  br label %b7
b7:
  %v135 = phi <4 x float> [ %v115, %b5 ], [ %v134, %b6 ]
  br label %b4
b3:
  %v136 = getelementptr i8, ptr addrspace(4) %v24, i64 48
  %v137 = call <4 x float> @__ockl_image_sample_1D(ptr addrspace(4) %v24, ptr addrspace(4) %v136, float %v4)
  br label %b4
b4:
  %v138 = phi <4 x float> [ %v135, %b7 ], [ %v137, %b3 ]
  %v139 = extractelement <4 x float> %v138, i32 0
  %v140 = extractelement <4 x float> %v138, i32 1
  %v141 = extractelement <4 x float> %v138, i32 2
  %v142 = extractelement <4 x float> %v138, i32 3
  %v143 = insertelement <4 x float> poison, float %v139, i32 0
  %v144 = insertelement <4 x float> %v143, float %v140, i32 1
  %v145 = insertelement <4 x float> %v144, float %v141, i32 2
  %v146 = insertelement <4 x float> %v145, float %v142, i32 3
  call void @__ockl_image_store_1D(ptr addrspace(4) %v2, i32 %v10, <4 x float> %v146)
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

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
