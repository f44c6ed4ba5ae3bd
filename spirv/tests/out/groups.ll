target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@urhip.local_memory = external addrspace(3) global [0 x i8], align 128
@urhip.wave_totals.4 = internal addrspace(3) global [64 x i8] undef, align 4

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
  %v5 = call i32 @llvm.amdgcn.workitem.id.z()
  %v6 = call i32 @llvm.amdgcn.workitem.id.y()
  %v7 = mul nuw i32 %v5, 1
  %v8 = add nuw i32 %v7, %v6
  %v9 = call i32 @llvm.amdgcn.workitem.id.x()
  %v10 = mul nuw i32 %v8, 128
  %v11 = add nuw i32 %v10, %v9
  %v12 = mul nuw i32 128, 1
  %v13 = mul nuw i32 %v12, 1
  %v14 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v15 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v14)
  %v16 = urem i32 %v15, 64
  %v17 = urem i32 %v16, 64
  %v18 = sub i32 %v16, 1
  %v19 = shl i32 %v18, 2
  %v20 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v19, i32 %v4)
  %v21 = add i32 %v20, %v4
  %v22 = icmp uge i32 %v17, 1
  %v23 = select i1 %v22, i32 %v21, i32 %v4
  %v24 = sub i32 %v16, 2
  %v25 = shl i32 %v24, 2
  %v26 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v25, i32 %v23)
  %v27 = add i32 %v26, %v23
  %v28 = icmp uge i32 %v17, 2
  %v29 = select i1 %v28, i32 %v27, i32 %v23
  %v30 = sub i32 %v16, 4
  %v31 = shl i32 %v30, 2
  %v32 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v31, i32 %v29)
  %v33 = add i32 %v32, %v29
  %v34 = icmp uge i32 %v17, 4
  %v35 = select i1 %v34, i32 %v33, i32 %v29
  %v36 = sub i32 %v16, 8
  %v37 = shl i32 %v36, 2
  %v38 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v37, i32 %v35)
  %v39 = add i32 %v38, %v35
  %v40 = icmp uge i32 %v17, 8
  %v41 = select i1 %v40, i32 %v39, i32 %v35
  %v42 = sub i32 %v16, 16
  %v43 = shl i32 %v42, 2
  %v44 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v43, i32 %v41)
  %v45 = add i32 %v44, %v41
  %v46 = icmp uge i32 %v17, 16
  %v47 = select i1 %v46, i32 %v45, i32 %v41
  %v48 = sub i32 %v16, 32
  %v49 = shl i32 %v48, 2
  %v50 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v49, i32 %v47)
  %v51 = add i32 %v50, %v47
  %v52 = icmp uge i32 %v17, 32
  %v53 = select i1 %v52, i32 %v51, i32 %v47
  %v54 = udiv i32 %v11, 64
  %v55 = sub i32 %v13, 1
  %v56 = or i32 %v11, 63
  %v57 = call i32 @llvm.umin.i32(i32 %v56, i32 %v55)
  %v58 = icmp eq i32 %v11, %v57
  br i1 %v58, label %b4, label %b5
b4:
  %v59 = zext i32 %v54 to i64
  %v60 = getelementptr i32, ptr addrspace(3) @urhip.wave_totals.4, i64 %v59
  store i32 %v53, ptr addrspace(3) %v60, align 4
  br label %b5
b5:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v61 = udiv i32 %v55, 64
  %v62 = add i32 %v61, 1
  %v63 = load i32, ptr addrspace(3) @urhip.wave_totals.4, align 4
  %v64 = icmp ult i32 1, %v62
  br i1 %v64, label %b6, label %b7
b6:
  br label %b9
b9:
  %v65 = phi i32 [ 1, %b6 ], [ %v71, %b9 ]
  %v66 = phi i32 [ %v63, %b6 ], [ %v70, %b9 ]
  %v67 = zext i32 %v65 to i64
  %v68 = getelementptr i32, ptr addrspace(3) @urhip.wave_totals.4, i64 %v67
  %v69 = load i32, ptr addrspace(3) %v68, align 4
  %v70 = add i32 %v66, %v69
  %v71 = add i32 %v65, 1
  %v72 = icmp ult i32 %v71, %v62
  br i1 %v72, label %b9, label %b10
b10:
  br label %b8
b7:
  br label %b8
b8:
  %v73 = phi i32 [ %v70, %b10 ], [ %v63, %b7 ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v74 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v75 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v74)
  %v76 = urem i32 %v75, 64
  %v77 = urem i32 %v76, 8
  %v78 = sub i32 %v76, 1
  %v79 = shl i32 %v78, 2
  %v80 = bitcast double %v3 to i64
  %v81 = bitcast i64 %v80 to <2 x i32>
  %v82 = extractelement <2 x i32> %v81, i32 0
  %v83 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v79, i32 %v82)
  %v84 = extractelement <2 x i32> %v81, i32 1
  %v85 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v79, i32 %v84)
  %v86 = insertelement <2 x i32> poison, i32 %v83, i32 0
  %v87 = insertelement <2 x i32> %v86, i32 %v85, i32 1
  %v88 = bitcast <2 x i32> %v87 to i64
  %v89 = bitcast i64 %v88 to double
  %v90 = call double @llvm.minnum.f64(double %v89, double %v3)
  %v91 = icmp uge i32 %v77, 1
  %v92 = select i1 %v91, double %v90, double %v3
  %v93 = sub i32 %v76, 2
  %v94 = shl i32 %v93, 2
  %v95 = bitcast double %v92 to i64
  %v96 = bitcast i64 %v95 to <2 x i32>
  %v97 = extractelement <2 x i32> %v96, i32 0
  %v98 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v94, i32 %v97)
  %v99 = extractelement <2 x i32> %v96, i32 1
  %v100 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v94, i32 %v99)
  %v101 = insertelement <2 x i32> poison, i32 %v98, i32 0
  %v102 = insertelement <2 x i32> %v101, i32 %v100, i32 1
  %v103 = bitcast <2 x i32> %v102 to i64
  %v104 = bitcast i64 %v103 to double
  %v105 = call double @llvm.minnum.f64(double %v104, double %v92)
  %v106 = icmp uge i32 %v77, 2
  %v107 = select i1 %v106, double %v105, double %v92
  %v108 = sub i32 %v76, 4
  %v109 = shl i32 %v108, 2
  %v110 = bitcast double %v107 to i64
  %v111 = bitcast i64 %v110 to <2 x i32>
  %v112 = extractelement <2 x i32> %v111, i32 0
  %v113 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v109, i32 %v112)
  %v114 = extractelement <2 x i32> %v111, i32 1
  %v115 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v109, i32 %v114)
  %v116 = insertelement <2 x i32> poison, i32 %v113, i32 0
  %v117 = insertelement <2 x i32> %v116, i32 %v115, i32 1
  %v118 = bitcast <2 x i32> %v117 to i64
  %v119 = bitcast i64 %v118 to double
  %v120 = call double @llvm.minnum.f64(double %v119, double %v107)
  %v121 = icmp uge i32 %v77, 4
  %v122 = select i1 %v121, double %v120, double %v107
  %v123 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v124 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v123)
  %v125 = urem i32 %v124, 64
  %v126 = urem i32 %v125, 8
  %v127 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v128 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v127)
  %v129 = urem i32 %v128, 64
  %v130 = sub i32 %v129, 1
  %v131 = shl i32 %v130, 2
  %v132 = bitcast double %v122 to i64
  %v133 = bitcast i64 %v132 to <2 x i32>
  %v134 = extractelement <2 x i32> %v133, i32 0
  %v135 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v131, i32 %v134)
  %v136 = extractelement <2 x i32> %v133, i32 1
  %v137 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v131, i32 %v136)
  %v138 = insertelement <2 x i32> poison, i32 %v135, i32 0
  %v139 = insertelement <2 x i32> %v138, i32 %v137, i32 1
  %v140 = bitcast <2 x i32> %v139 to i64
  %v141 = bitcast i64 %v140 to double
  %v142 = icmp eq i32 %v126, 0
  %v143 = select i1 %v142, double 0x7FF0000000000000, double %v141
  %v144 = mul i32 0, 128
  %v145 = add i32 %v144, 1
  %v146 = call i32 @llvm.amdgcn.workitem.id.z()
  %v147 = call i32 @llvm.amdgcn.workitem.id.y()
  %v148 = mul nuw i32 %v146, 1
  %v149 = add nuw i32 %v148, %v147
  %v150 = call i32 @llvm.amdgcn.workitem.id.x()
  %v151 = mul nuw i32 %v149, 128
  %v152 = add nuw i32 %v151, %v150
  %v153 = icmp eq i32 %v152, %v145
  br i1 %v153, label %b11, label %b12
b11:
  store i32 %v4, ptr addrspace(3) @urhip.wave_totals.4, align 4
  br label %b12
b12:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v154 = load i32, ptr addrspace(3) @urhip.wave_totals.4, align 4
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v155 = icmp eq i32 %v154, 1
  br i1 %v155, label %b2, label %b3
b2:
  %v156 = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %v157 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v158 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v157)
  %v159 = urem i32 %v158, 64
  %v160 = call i32 @llvm.umin.i32(i32 8, i32 8)
  %v161 = urem i32 %v159, %v160
  %v162 = sub i32 %v159, %v161
  %v163 = add i32 %v161, 1
  %v164 = icmp ult i32 0, %v160
  br i1 %v164, label %b13, label %b14
b13:
  br label %b16
b16:
  %v165 = phi i32 [ 0, %b13 ], [ %v177, %b16 ]
  %v166 = phi i32 [ 1, %b13 ], [ %v176, %b16 ]
  %v167 = add i32 %v162, %v165
  %v168 = shl i32 %v167, 2
  %v169 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v168, i32 %v4)
  %v170 = mul i32 %v166, %v169
  %v171 = zext i32 %v167 to i64
  %v172 = lshr i64 %v156, %v171
  %v173 = trunc i64 %v172 to i1
  %v174 = icmp ult i32 %v165, %v163
  %v175 = and i1 %v173, %v174
  %v176 = select i1 %v175, i32 %v170, i32 %v166
  %v177 = add i32 %v165, 1
  %v178 = icmp ult i32 %v177, %v160
  br i1 %v178, label %b16, label %b17
b17:
  br label %b15
b14:
  br label %b15
b15:
  %v179 = phi i32 [ %v176, %b17 ], [ 1, %b14 ]
  %v180 = call i64 @llvm.amdgcn.ballot.i64(i1 %v155)
  %v181 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v182 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v181)
  %v183 = urem i32 %v182, 64
  %v184 = and i32 %v183, -8
  %v185 = zext i32 %v184 to i64
  %v186 = lshr i64 %v180, %v185
  %v187 = and i64 %v186, 255
  %v188 = zext i64 %v187 to i128
  %v189 = bitcast i128 %v188 to <4 x i32>
  %v190 = bitcast <4 x i32> %v189 to i128
  %v191 = trunc i128 %v190 to i64
  %v192 = and i64 %v191, 255
  %v193 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v194 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v193)
  %v195 = urem i32 %v194, 64
  %v196 = urem i32 %v195, 8
  %v197 = zext i32 %v196 to i64
  %v198 = shl i64 1, %v197
  %v199 = sub i64 %v198, 1
  %v200 = and i64 %v192, %v199
  %v201 = call i64 @llvm.ctpop.i64(i64 %v200)
  %v202 = trunc i64 %v201 to i32
  %v203 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v204 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v203)
  %v205 = urem i32 %v204, 64
  %v206 = urem i32 %v205, 8
  %v207 = xor i32 %v206, %v202
  %v208 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v209 = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %v208)
  %v210 = urem i32 %v209, 64
  %v211 = and i32 %v210, -8
  %v212 = urem i32 %v207, 8
  %v213 = or i32 %v211, %v212
  %v214 = shl i32 %v213, 2
  %v215 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v214, i32 %v179)
  br label %b3
b3:
  %v216 = phi i32 [ %v73, %b12 ], [ %v215, %b15 ]
  %v217 = zext i32 %v216 to i64
  %v218 = zext i32 2 to i64
  %v219 = call i32 @llvm.amdgcn.workitem.id.z()
  %v220 = call i32 @llvm.amdgcn.workitem.id.y()
  %v221 = mul nuw i32 %v219, 1
  %v222 = add nuw i32 %v221, %v220
  %v223 = call i32 @llvm.amdgcn.workitem.id.x()
  %v224 = mul nuw i32 %v222, 128
  %v225 = add nuw i32 %v224, %v223
  %v226 = mul nuw i32 128, 1
  %v227 = mul nuw i32 %v226, 1
  %v228 = zext i32 %v225 to i64
  %v229 = zext i32 %v227 to i64
  %v230 = icmp ult i64 %v228, %v217
  br i1 %v230, label %b18, label %b19
b18:
  br label %b21
b21:
  %v231 = phi i64 [ %v228, %b18 ], [ %v237, %b21 ]
  %v232 = phi i1 [ false, %b18 ], [ %v232, %b21 ]
  %v233 = mul i64 %v231, 1
  %v234 = getelementptr i32, ptr %v2, i64 %v233
  %v235 = mul i64 %v231, %v218
  %v236 = getelementptr i32, ptr addrspace(1) %v1, i64 %v235
  call void @llvm.memcpy.p0.p1.i64(ptr align 4 %v234, ptr addrspace(1) align 4 %v236, i64 4, i1 false)
  %v237 = add i64 %v231, %v229
  %v238 = icmp ult i64 %v237, %v217
  br i1 %v238, label %b21, label %b22
b22:
  br label %b20
b19:
  br label %b20
b20:
  %v239 = phi i1 [ %v232, %b22 ], [ false, %b19 ]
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
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workitem.id.y()
declare i32 @llvm.amdgcn.workitem.id.z()
declare i64 @llvm.ctpop.i64(i64)
declare void @llvm.memcpy.p0.p1.i64(ptr, ptr addrspace(1), i64, i1)
declare double @llvm.minnum.f64(double, double)
declare i32 @llvm.umin.i32(i32, i32)

attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!1}
!0 = !{i32 128, i32 1, i32 1}
!1 = !{i32 1, !"amdhsa_code_object_version", i32 500}
