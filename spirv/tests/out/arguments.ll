target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, i64 }
@urhip.local_memory = external addrspace(3) global [0 x i8], align 128

define protected amdgpu_kernel void @arguments(ptr addrspace(1) noalias %v1, ptr addrspace(4) byref(%struct.0) align 8 %v2, i32 %v5) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  %v3 = alloca %struct.0, align 8, addrspace(5)
  br label %b1
b1:
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 8 %v3, ptr addrspace(4) align 8 %v2, i64 16, i1 false)
  %v4 = addrspacecast ptr addrspace(5) %v3 to ptr
  %v6 = zext i32 %v5 to i64
  %v7 = getelementptr i8, ptr addrspace(3) @urhip.local_memory, i64 %v6
  %v8 = addrspacecast ptr addrspace(3) %v7 to ptr
  call void @function.1(ptr addrspace(1) %v1, ptr %v4, ptr %v8)
  ret void
}

define internal void @function.1(ptr addrspace(1) noalias %v1, ptr %v2, ptr %v3) #0 norecurse alwaysinline {
b0:
  %v37 = alloca <3 x i64>, align 32, addrspace(5)
  %v4 = call i32 @llvm.amdgcn.workgroup.id.x()
  %v5 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v6 = getelementptr i32, ptr addrspace(4) %v5, i64 3
  %v7 = load i32, ptr addrspace(4) %v6, align 4, !invariant.load !{}
  %v8 = lshr i32 %v7, 0
  %v9 = and i32 %v8, 2047
  %v10 = call i32 @llvm.amdgcn.workitem.id.x()
  %v11 = mul nuw i32 %v4, %v9
  %v12 = add nuw i32 %v11, %v10
  %v13 = zext i32 %v12 to i64
  %v14 = call i32 @llvm.amdgcn.workgroup.id.y()
  %v15 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v16 = getelementptr i32, ptr addrspace(4) %v15, i64 3
  %v17 = load i32, ptr addrspace(4) %v16, align 4, !invariant.load !{}
  %v18 = lshr i32 %v17, 16
  %v19 = and i32 %v18, 2047
  %v20 = call i32 @llvm.amdgcn.workitem.id.y()
  %v21 = mul nuw i32 %v14, %v19
  %v22 = add nuw i32 %v21, %v20
  %v23 = zext i32 %v22 to i64
  %v24 = call i32 @llvm.amdgcn.workgroup.id.z()
  %v25 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v26 = getelementptr i32, ptr addrspace(4) %v25, i64 4
  %v27 = load i32, ptr addrspace(4) %v26, align 4, !invariant.load !{}
  %v28 = lshr i32 %v27, 0
  %v29 = and i32 %v28, 2047
  %v30 = call i32 @llvm.amdgcn.workitem.id.z()
  %v31 = mul nuw i32 %v24, %v29
  %v32 = add nuw i32 %v31, %v30
  %v33 = zext i32 %v32 to i64
  %v34 = insertelement <3 x i64> poison, i64 %v13, i32 0
  %v35 = insertelement <3 x i64> %v34, i64 %v23, i32 1
  %v36 = insertelement <3 x i64> %v35, i64 %v33, i32 2
  store <3 x i64> %v36, ptr addrspace(5) %v37, align 8
  %v38 = addrspacecast ptr addrspace(5) %v37 to ptr
  br label %b1
b1:
  %v39 = load <3 x i64>, ptr %v38, align 32
  %v40 = extractelement <3 x i64> %v39, i32 0
  %v41 = getelementptr inbounds %struct.0, ptr %v2, i32 0, i32 1
  %v42 = load i64, ptr %v41, align 8
  %v43 = addrspacecast ptr %v3 to ptr addrspace(3)
  store volatile i64 %v42, ptr addrspace(3) %v43, align 8
  %v44 = getelementptr inbounds i64, ptr addrspace(1) %v1, i64 %v40
  store i64 %v42, ptr addrspace(1) %v44, align 8, !nontemporal !{i32 1}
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
