target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, i64 }
@urhip.local_memory = external addrspace(3) global [0 x i8], align 128

define protected amdgpu_kernel void @arguments_with_offset(ptr addrspace(1) noalias %v1, ptr addrspace(4) byref(%struct.0) align 8 %v2, i32 %v5, ptr addrspace(4) byref([3 x i32]) align 4 %v9) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  %v3 = alloca %struct.0, align 8, addrspace(5)
  br label %b1
b1:
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 8 %v3, ptr addrspace(4) align 8 %v2, i64 16, i1 false)
  %v4 = addrspacecast ptr addrspace(5) %v3 to ptr
  %v6 = zext i32 %v5 to i64
  %v7 = getelementptr i8, ptr addrspace(3) @urhip.local_memory, i64 %v6
  %v8 = addrspacecast ptr addrspace(3) %v7 to ptr
  %v10 = load [3 x i32], ptr addrspace(4) %v9, align 4
  call void @function.1(ptr addrspace(1) %v1, ptr %v4, ptr %v8, [3 x i32] %v10)
  ret void
}

define internal void @function.1(ptr addrspace(1) noalias %v1, ptr %v2, ptr %v3, [3 x i32] %v4) #0 norecurse alwaysinline {
b0:
  %v47 = alloca <3 x i64>, align 32, addrspace(5)
  %v5 = call i32 @llvm.amdgcn.workgroup.id.x()
  %v6 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v7 = getelementptr i32, ptr addrspace(4) %v6, i64 3
  %v8 = load i32, ptr addrspace(4) %v7, align 4, !invariant.load !{}
  %v9 = lshr i32 %v8, 0
  %v10 = and i32 %v9, 2047
  %v11 = call i32 @llvm.amdgcn.workitem.id.x()
  %v12 = mul nuw i32 %v5, %v10
  %v13 = add nuw i32 %v12, %v11
  %v14 = extractvalue [3 x i32] %v4, 0
  %v15 = zext i32 %v13 to i64
  %v16 = zext i32 %v14 to i64
  %v17 = add nuw i64 %v15, %v16
  %v18 = call i32 @llvm.amdgcn.workgroup.id.y()
  %v19 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v20 = getelementptr i32, ptr addrspace(4) %v19, i64 3
  %v21 = load i32, ptr addrspace(4) %v20, align 4, !invariant.load !{}
  %v22 = lshr i32 %v21, 16
  %v23 = and i32 %v22, 2047
  %v24 = call i32 @llvm.amdgcn.workitem.id.y()
  %v25 = mul nuw i32 %v18, %v23
  %v26 = add nuw i32 %v25, %v24
  %v27 = extractvalue [3 x i32] %v4, 1
  %v28 = zext i32 %v26 to i64
  %v29 = zext i32 %v27 to i64
  %v30 = add nuw i64 %v28, %v29
  %v31 = call i32 @llvm.amdgcn.workgroup.id.z()
  %v32 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v33 = getelementptr i32, ptr addrspace(4) %v32, i64 4
  %v34 = load i32, ptr addrspace(4) %v33, align 4, !invariant.load !{}
  %v35 = lshr i32 %v34, 0
  %v36 = and i32 %v35, 2047
  %v37 = call i32 @llvm.amdgcn.workitem.id.z()
  %v38 = mul nuw i32 %v31, %v36
  %v39 = add nuw i32 %v38, %v37
  %v40 = extractvalue [3 x i32] %v4, 2
  %v41 = zext i32 %v39 to i64
  %v42 = zext i32 %v40 to i64
  %v43 = add nuw i64 %v41, %v42
  %v44 = insertelement <3 x i64> poison, i64 %v17, i32 0
  %v45 = insertelement <3 x i64> %v44, i64 %v30, i32 1
  %v46 = insertelement <3 x i64> %v45, i64 %v43, i32 2
  store <3 x i64> %v46, ptr addrspace(5) %v47, align 8
  %v48 = addrspacecast ptr addrspace(5) %v47 to ptr
  br label %b1
b1:
  %v49 = load <3 x i64>, ptr %v48, align 32
  %v50 = extractelement <3 x i64> %v49, i32 0
  %v51 = getelementptr inbounds %struct.0, ptr %v2, i32 0, i32 1
  %v52 = load i64, ptr %v51, align 8
  %v53 = addrspacecast ptr %v3 to ptr addrspace(3)
  store volatile i64 %v52, ptr addrspace(3) %v53, align 8
  %v54 = getelementptr inbounds i64, ptr addrspace(1) %v1, i64 %v50
  store i64 %v52, ptr addrspace(1) %v54, align 8, !nontemporal !{i32 1}
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workgroup.id.y()
declare i32 @llvm.amdgcn.workgroup.id.z()
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workitem.id.y()
declare i32 @llvm.amdgcn.workitem.id.z()
declare void @llvm.memcpy.p5.p4.i64(ptr addrspace(5), ptr addrspace(4), i64, i1)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
