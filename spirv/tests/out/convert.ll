target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @convert(i32 %v1, float %v2, ptr addrspace(1) %v3) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(i32 %v1, float %v2, ptr addrspace(1) %v3)
  ret void
}

define internal void @function.1(i32 %v1, float %v2, ptr addrspace(1) %v3) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v4 = fptoui float %v2 to i32
  %v5 = call float @llvm.floor.f32(float %v2)
  %v6 = call i32 @llvm.fptosi.sat.i32.f32(float %v5)
  %v7 = uitofp i32 %v1 to float
  %v8 = sitofp i32 %v1 to float
  %v9 = call i32 @llvm.fptosi.sat.i32.f32(float %v8)
  %v10 = icmp sgt i32 %v9, %v1
  %v11 = icmp slt i32 %v9, %v1
  %v12 = fpext float %v8 to double
  %v13 = fcmp oge double %v12, 0x41E0000000000000
  %v14 = fcmp olt double %v12, 0xC1E0000000000000
  %v15 = or i1 %v10, %v13
  %v16 = or i1 %v11, %v14
  %v17 = bitcast float %v8 to i32
  %v18 = bitcast float %v8 to i32
  %v19 = icmp slt i32 %v18, 0
  %v20 = sub i32 %v17, 1
  %v21 = add i32 %v17, 1
  %v22 = select i1 %v19, i32 %v20, i32 %v21
  %v23 = select i1 %v16, i32 %v22, i32 %v17
  %v24 = bitcast i32 %v23 to float
  %v25 = zext i32 %v1 to i64
  %v26 = sext i32 %v1 to i64
  %v27 = call i32 @llvm.smin.i32(i32 %v1, i32 255)
  %v28 = call i32 @llvm.smax.i32(i32 %v27, i32 0)
  %v29 = trunc i32 %v28 to i8
  %v30 = call i32 @llvm.umin.i32(i32 %v1, i32 127)
  %v31 = trunc i32 %v30 to i8
  %v32 = fpext float %v2 to double
  %v33 = fptrunc float %v2 to half
  %v34 = fpext half %v33 to float
  %v35 = fcmp ogt float %v34, %v2
  %v36 = fcmp olt float %v34, %v2
  %v37 = bitcast half %v33 to i16
  %v38 = bitcast half %v33 to i16
  %v39 = icmp slt i16 %v38, 0
  %v40 = sub i16 %v37, 1
  %v41 = add i16 %v37, 1
  %v42 = select i1 %v39, i1 %v36, i1 %v35
  %v43 = select i1 %v42, i16 %v40, i16 %v37
  %v44 = bitcast i16 %v43 to half
  %v45 = bitcast float %v2 to i32
  %v46 = ptrtoint ptr addrspace(1) %v3 to i64
  %v47 = inttoptr i64 %v46 to ptr addrspace(1)
  %v48 = ptrtoint ptr addrspace(1) %v3 to i64
  %v49 = bitcast i64 %v48 to <2 x i32>
  %v50 = addrspacecast ptr addrspace(1) %v47 to ptr
  %v51 = addrspacecast ptr %v50 to ptr addrspace(1)
  %v52 = call i1 @llvm.amdgcn.is.shared(ptr %v50)
  %v53 = call i1 @llvm.amdgcn.is.private(ptr %v50)
  %v54 = select i1 %v52, ptr %v50, ptr null
  %v55 = bitcast float %v2 to i32
  %v56 = lshr i32 %v55, 16
  %v57 = and i32 %v56, 1
  %v58 = add i32 %v57, 32767
  %v59 = add i32 %v55, %v58
  %v60 = lshr i32 %v59, 16
  %v61 = or i32 %v56, 64
  %v62 = fcmp uno float %v2, %v2
  %v63 = select i1 %v62, i32 %v61, i32 %v60
  %v64 = trunc i32 %v63 to i16
  %v65 = zext i16 %v64 to i32
  %v66 = shl i32 %v65, 16
  %v67 = bitcast i32 %v66 to float
  ret void
}

declare i1 @llvm.amdgcn.is.private(ptr)
declare i1 @llvm.amdgcn.is.shared(ptr)
declare float @llvm.floor.f32(float)
declare i32 @llvm.fptosi.sat.i32.f32(float)
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
declare i32 @llvm.umin.i32(i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
