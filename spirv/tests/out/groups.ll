target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@urhip.local_memory = external addrspace(3) global [0 x i8], align 128
@urhip.own_totals.0 = internal addrspace(3) global [64 x i8] undef, align 16
@urhip.own_totals.1 = internal addrspace(3) global [64 x i8] undef, align 16

define protected amdgpu_kernel void @groups(ptr addrspace(1) %v1, i32 %v2, double %v6, i32 %v7) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="128,128" !reqd_work_group_size !0 {
b0:
  br label %b1
b1:
  %v3 = zext i32 %v2 to i64
  %v4 = getelementptr i8, ptr addrspace(3) @urhip.local_memory, i64 %v3
  %v5 = addrspacecast ptr addrspace(3) %v4 to ptr
  call void @function.1(ptr addrspace(1) %v1, ptr %v5, double %v6, i32 %v7)
  ret void
}

define internal void @function.1(ptr addrspace(1) %v1, ptr %v2, double %v3, i32 %v4) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v5 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %v4, i32 273, i32 15, i32 15, i1 false)
  %v6 = add i32 %v5, %v4
  %v7 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %v6, i32 274, i32 15, i32 15, i1 false)
  %v8 = add i32 %v7, %v6
  %v9 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %v8, i32 276, i32 15, i32 15, i1 false)
  %v10 = add i32 %v9, %v8
  %v11 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %v10, i32 280, i32 15, i32 15, i1 false)
  %v12 = add i32 %v11, %v10
  %v13 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %v12, i32 322, i32 10, i32 15, i1 false)
  %v14 = add i32 %v13, %v12
  %v15 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %v14, i32 323, i32 12, i32 15, i1 false)
  %v16 = add i32 %v15, %v14
  %v17 = mul nuw i32 0, 1
  %v18 = add nuw i32 %v17, 0
  %v19 = call i32 @llvm.amdgcn.workitem.id.x()
  %v20 = mul nuw i32 %v18, 128
  %v21 = add nuw i32 %v20, %v19
  %v22 = udiv i32 %v21, 64
  %v23 = or i32 %v21, 63
  %v24 = icmp eq i32 %v21, %v23
  br i1 %v24, label %b4, label %b5
b4:
  %v25 = zext i32 %v22 to i64
  %v26 = getelementptr i32, ptr addrspace(3) @urhip.own_totals.0, i64 %v25
  store i32 %v16, ptr addrspace(3) %v26, align 4
  br label %b5
b5:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v27 = mul nuw i32 0, 1
  %v28 = add nuw i32 %v27, 0
  %v29 = call i32 @llvm.amdgcn.workitem.id.x()
  %v30 = mul nuw i32 %v28, 128
  %v31 = add nuw i32 %v30, %v29
  %v32 = mul nuw i32 128, 1
  %v33 = mul nuw i32 %v32, 1
  %v34 = add i32 %v33, 63
  %v35 = udiv i32 %v34, 64
  %v36 = urem i32 %v31, 2
  %v37 = sub i32 %v35, 1
  %v38 = call i32 @llvm.umin.i32(i32 %v36, i32 %v37)
  %v39 = zext i32 %v38 to i64
  %v40 = getelementptr i32, ptr addrspace(3) @urhip.own_totals.0, i64 %v39
  %v41 = load i32, ptr addrspace(3) %v40, align 4
  %v42 = icmp ult i32 %v36, %v35
  %v43 = select i1 %v42, i32 %v41, i32 0
  %v44 = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %v43, i32 177, i32 15, i32 15, i1 true)
  %v45 = add i32 %v44, %v43
  %v46 = bitcast double 0xFFFFFFFFFFFFFFFF to i64
  %v47 = bitcast i64 %v46 to <2 x i32>
  %v48 = extractelement <2 x i32> %v47, i32 0
  %v49 = extractelement <2 x i32> %v47, i32 1
  %v50 = bitcast double %v3 to i64
  %v51 = bitcast i64 %v50 to <2 x i32>
  %v52 = extractelement <2 x i32> %v51, i32 0
  %v53 = extractelement <2 x i32> %v51, i32 1
  %v54 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v48, i32 %v52, i32 273, i32 15, i32 15, i1 false)
  %v55 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v49, i32 %v53, i32 273, i32 15, i32 15, i1 false)
  %v56 = insertelement <2 x i32> poison, i32 %v54, i32 0
  %v57 = insertelement <2 x i32> %v56, i32 %v55, i32 1
  %v58 = bitcast <2 x i32> %v57 to i64
  %v59 = bitcast i64 %v58 to double
  %v60 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v61 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v60)
  %v62 = urem i32 %v61, 64
  %v63 = urem i32 %v62, 8
  %v64 = icmp uge i32 %v63, 1
  %v65 = select i1 %v64, double %v59, double 0xFFFFFFFFFFFFFFFF
  %v66 = call double @llvm.minnum.f64(double %v65, double %v3)
  %v67 = bitcast double 0xFFFFFFFFFFFFFFFF to i64
  %v68 = bitcast i64 %v67 to <2 x i32>
  %v69 = extractelement <2 x i32> %v68, i32 0
  %v70 = extractelement <2 x i32> %v68, i32 1
  %v71 = bitcast double %v66 to i64
  %v72 = bitcast i64 %v71 to <2 x i32>
  %v73 = extractelement <2 x i32> %v72, i32 0
  %v74 = extractelement <2 x i32> %v72, i32 1
  %v75 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v69, i32 %v73, i32 274, i32 15, i32 15, i1 false)
  %v76 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v70, i32 %v74, i32 274, i32 15, i32 15, i1 false)
  %v77 = insertelement <2 x i32> poison, i32 %v75, i32 0
  %v78 = insertelement <2 x i32> %v77, i32 %v76, i32 1
  %v79 = bitcast <2 x i32> %v78 to i64
  %v80 = bitcast i64 %v79 to double
  %v81 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v82 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v81)
  %v83 = urem i32 %v82, 64
  %v84 = urem i32 %v83, 8
  %v85 = icmp uge i32 %v84, 2
  %v86 = select i1 %v85, double %v80, double 0xFFFFFFFFFFFFFFFF
  %v87 = call double @llvm.minnum.f64(double %v86, double %v66)
  %v88 = bitcast double 0xFFFFFFFFFFFFFFFF to i64
  %v89 = bitcast i64 %v88 to <2 x i32>
  %v90 = extractelement <2 x i32> %v89, i32 0
  %v91 = extractelement <2 x i32> %v89, i32 1
  %v92 = bitcast double %v87 to i64
  %v93 = bitcast i64 %v92 to <2 x i32>
  %v94 = extractelement <2 x i32> %v93, i32 0
  %v95 = extractelement <2 x i32> %v93, i32 1
  %v96 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v90, i32 %v94, i32 276, i32 15, i32 15, i1 false)
  %v97 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v91, i32 %v95, i32 276, i32 15, i32 15, i1 false)
  %v98 = insertelement <2 x i32> poison, i32 %v96, i32 0
  %v99 = insertelement <2 x i32> %v98, i32 %v97, i32 1
  %v100 = bitcast <2 x i32> %v99 to i64
  %v101 = bitcast i64 %v100 to double
  %v102 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v103 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v102)
  %v104 = urem i32 %v103, 64
  %v105 = urem i32 %v104, 8
  %v106 = icmp uge i32 %v105, 4
  %v107 = select i1 %v106, double %v101, double 0xFFFFFFFFFFFFFFFF
  %v108 = call double @llvm.minnum.f64(double %v107, double %v87)
  %v109 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v110 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v109)
  %v111 = urem i32 %v110, 64
  %v112 = sub i32 %v111, 1
  %v113 = urem i32 %v111, 8
  %v114 = shl i32 %v112, 2
  %v115 = bitcast double %v108 to i64
  %v116 = bitcast i64 %v115 to <2 x i32>
  %v117 = extractelement <2 x i32> %v116, i32 0
  %v118 = extractelement <2 x i32> %v116, i32 1
  %v119 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v114, i32 %v117)
  %v120 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v114, i32 %v118)
  %v121 = insertelement <2 x i32> poison, i32 %v119, i32 0
  %v122 = insertelement <2 x i32> %v121, i32 %v120, i32 1
  %v123 = bitcast <2 x i32> %v122 to i64
  %v124 = bitcast i64 %v123 to double
  %v125 = icmp eq i32 %v113, 0
  %v126 = select i1 %v125, double 0x7FF0000000000000, double %v124
  %v127 = mul i32 0, 128
  %v128 = add i32 %v127, 1
  %v129 = mul nuw i32 0, 1
  %v130 = add nuw i32 %v129, 0
  %v131 = call i32 @llvm.amdgcn.workitem.id.x()
  %v132 = mul nuw i32 %v130, 128
  %v133 = add nuw i32 %v132, %v131
  %v134 = icmp eq i32 %v133, %v128
  br i1 %v134, label %b6, label %b7
b6:
  store i32 %v4, ptr addrspace(3) @urhip.own_totals.1, align 4
  br label %b7
b7:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v135 = load i32, ptr addrspace(3) @urhip.own_totals.1, align 4
  %v136 = icmp eq i32 %v135, 1
  br i1 %v136, label %b2, label %b3
b2:
  %v137 = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %v138 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v139 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v138)
  %v140 = urem i32 %v139, 64
  %v141 = call i32 @llvm.umin.i32(i32 8, i32 8)
  %v142 = urem i32 %v140, %v141
  %v143 = sub i32 %v140, %v142
  %v144 = add i32 %v142, 1
  %v145 = icmp ult i32 0, %v141
  br i1 %v145, label %b8, label %b9
b8:
  br label %b11
b11:
  %v146 = phi i32 [ 0, %b8 ], [ %v158, %b11 ]
  %v147 = phi i32 [ 1, %b8 ], [ %v157, %b11 ]
  %v148 = add i32 %v143, %v146
  %v149 = shl i32 %v148, 2
  %v150 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v149, i32 %v4)
  %v151 = mul i32 %v147, %v150
  %v152 = zext i32 %v148 to i64
  %v153 = lshr i64 %v137, %v152
  %v154 = trunc i64 %v153 to i1
  %v155 = icmp ult i32 %v146, %v144
  %v156 = and i1 %v154, %v155
  %v157 = select i1 %v156, i32 %v151, i32 %v147
  %v158 = add i32 %v146, 1
  %v159 = icmp ult i32 %v158, %v141
  br i1 %v159, label %b11, label %b12
b12:
  br label %b10
b9:
  br label %b10
b10:
  %v160 = phi i32 [ %v157, %b12 ], [ 1, %b9 ]
  %v161 = call i64 @llvm.amdgcn.ballot.i64(i1 %v136)
  %v162 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v163 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v162)
  %v164 = urem i32 %v163, 64
  %v165 = and i32 %v164, -8
  %v166 = zext i32 %v165 to i64
  %v167 = lshr i64 %v161, %v166
  %v168 = and i64 %v167, 255
  %v169 = zext i64 %v168 to i128
  %v170 = bitcast i128 %v169 to <4 x i32>
  %v171 = bitcast <4 x i32> %v170 to i128
  %v172 = trunc i128 %v171 to i64
  %v173 = and i64 %v172, 255
  %v174 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v175 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v174)
  %v176 = urem i32 %v175, 64
  %v177 = urem i32 %v176, 8
  %v178 = zext i32 %v177 to i64
  %v179 = shl i64 1, %v178
  %v180 = sub i64 %v179, 1
  %v181 = and i64 %v173, %v180
  %v182 = call i64 @llvm.ctpop.i64(i64 %v181)
  %v183 = trunc i64 %v182 to i32
  %v184 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v185 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v184)
  %v186 = urem i32 %v185, 64
  %v187 = urem i32 %v186, 8
  %v188 = xor i32 %v187, %v183
  %v189 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v190 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v189)
  %v191 = urem i32 %v190, 64
  %v192 = and i32 %v191, -8
  %v193 = urem i32 %v188, 8
  %v194 = or i32 %v192, %v193
  %v195 = shl i32 %v194, 2
  %v196 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v195, i32 %v160)
  br label %b3
b3:
  %v197 = phi i32 [ %v45, %b7 ], [ %v196, %b10 ]
  %v198 = zext i32 %v197 to i64
  %v199 = zext i32 2 to i64
  %v200 = mul nuw i32 0, 1
  %v201 = add nuw i32 %v200, 0
  %v202 = call i32 @llvm.amdgcn.workitem.id.x()
  %v203 = mul nuw i32 %v201, 128
  %v204 = add nuw i32 %v203, %v202
  %v205 = mul nuw i32 128, 1
  %v206 = mul nuw i32 %v205, 1
  %v207 = zext i32 %v204 to i64
  %v208 = zext i32 %v206 to i64
  %v209 = icmp ult i64 %v207, %v198
  br i1 %v209, label %b13, label %b14
b13:
  br label %b16
b16:
  %v210 = phi i64 [ %v207, %b13 ], [ %v216, %b16 ]
  %v211 = phi i1 [ false, %b13 ], [ %v211, %b16 ]
  %v212 = mul i64 %v210, 1
  %v213 = getelementptr i32, ptr %v2, i64 %v212
  %v214 = mul i64 %v210, %v199
  %v215 = getelementptr i32, ptr addrspace(1) %v1, i64 %v214
  call void @llvm.memcpy.p0.p1.i64(ptr align 4 %v213, ptr addrspace(1) align 4 %v215, i64 4, i1 false)
  %v216 = add i64 %v210, %v208
  %v217 = icmp ult i64 %v216, %v198
  br i1 %v217, label %b16, label %b17
b17:
  br label %b15
b14:
  br label %b15
b15:
  %v218 = phi i1 [ %v211, %b17 ], [ false, %b14 ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare void @llvm.amdgcn.s.barrier()
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.amdgcn.workitem.id.x()
declare i64 @llvm.ctpop.i64(i64)
declare void @llvm.memcpy.p0.p1.i64(ptr, ptr addrspace(1), i64, i1)
declare double @llvm.minnum.f64(double, double)
declare i32 @llvm.umin.i32(i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!1}
!0 = !{i32 128, i32 1, i32 1}
!1 = !{i32 1, !"amdgpu_code_object_version", i32 500}
