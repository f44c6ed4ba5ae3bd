target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, i64 }

define protected amdgpu_kernel void @"arguments_with_offset"(ptr addrspace(1) noalias %p4, ptr addrspace(4) byref(%struct.0) align 8 %p3, i32 %p17, ptr addrspace(4) byref([3 x i32]) align 4 %offset.address) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
  %v1 = alloca %struct.0, align 8, addrspace(5)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 8 %v1, ptr addrspace(4) align 8 %p3, i64 16, i1 false)
  %v2 = addrspacecast ptr addrspace(5) %v1 to ptr
  %v3 = zext i32 %p17 to i64
  %v4 = getelementptr i8, ptr addrspace(3) @urhip.local_memory, i64 %v3
  %v5 = addrspacecast ptr addrspace(3) %v4 to ptr
  %offset = load [3 x i32], ptr addrspace(4) %offset.address, align 4
  call void @function.1(ptr addrspace(1) %p4, ptr %v2, ptr %v5, [3 x i32] %offset)
  ret void
}

define internal void @function.1(ptr addrspace(1) noalias %p4, ptr %p3, ptr %p17, [3 x i32] %offset) #0 alwaysinline {
  %v1 = call i32 @llvm.amdgcn.workgroup.id.x()
  %v2 = call i32 @urhip.local_size(i32 0)
  %v3 = call i32 @llvm.amdgcn.workitem.id.x()
  %v4 = mul nuw i32 %v1, %v2
  %v5 = add nuw i32 %v4, %v3
  %v6 = extractvalue [3 x i32] %offset, 0
  %v7 = zext i32 %v5 to i64
  %v8 = zext i32 %v6 to i64
  %v9 = add nuw i64 %v7, %v8
  %v10 = call i32 @llvm.amdgcn.workgroup.id.y()
  %v11 = call i32 @urhip.local_size(i32 1)
  %v12 = call i32 @llvm.amdgcn.workitem.id.y()
  %v13 = mul nuw i32 %v10, %v11
  %v14 = add nuw i32 %v13, %v12
  %v15 = extractvalue [3 x i32] %offset, 1
  %v16 = zext i32 %v14 to i64
  %v17 = zext i32 %v15 to i64
  %v18 = add nuw i64 %v16, %v17
  %v19 = call i32 @llvm.amdgcn.workgroup.id.z()
  %v20 = call i32 @urhip.local_size(i32 2)
  %v21 = call i32 @llvm.amdgcn.workitem.id.z()
  %v22 = mul nuw i32 %v19, %v20
  %v23 = add nuw i32 %v22, %v21
  %v24 = extractvalue [3 x i32] %offset, 2
  %v25 = zext i32 %v23 to i64
  %v26 = zext i32 %v24 to i64
  %v27 = add nuw i64 %v25, %v26
  %v28 = insertelement <3 x i64> poison, i64 %v9, i32 0
  %v29 = insertelement <3 x i64> %v28, i64 %v18, i32 1
  %v30 = insertelement <3 x i64> %v29, i64 %v27, i32 2
  %v31 = alloca <3 x i64>, align 32, addrspace(5)
  store <3 x i64> %v30, ptr addrspace(5) %v31, align 8
  %v32 = addrspacecast ptr addrspace(5) %v31 to ptr
  br label %b18
b18:
  %v33 = load <3 x i64>, ptr %v32, align 32
  %v34 = extractelement <3 x i64> %v33, i32 0
  %v35 = getelementptr inbounds %struct.0, ptr %p3, i32 0, i32 1
  %v36 = load i64, ptr %v35, align 8
  %v37 = addrspacecast ptr %p17 to ptr addrspace(3)
  store volatile i64 %v36, ptr addrspace(3) %v37, align 8
  %v38 = getelementptr inbounds i64, ptr addrspace(1) %p4, i64 %v34
  store i64 %v36, ptr addrspace(1) %v38, align 8, !nontemporal !{i32 1}
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workgroup.id.y()
declare i32 @llvm.amdgcn.workgroup.id.z()
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workitem.id.y()
declare i32 @llvm.amdgcn.workitem.id.z()
declare void @llvm.memcpy.p5.p4.i64(ptr addrspace(5), ptr addrspace(4), i64, i1)
@urhip.local_memory = external addrspace(3) global [0 x i8], align 128
define internal i32 @urhip.local_size(i32 %axis) #0 alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %index = add i32 %axis, 2
  %field = getelementptr inbounds i16, ptr addrspace(4) %packet, i32 %index
  %size = load i16, ptr addrspace(4) %field, align 2, !invariant.load !{}, !range !{i16 1, i16 1025}
  %wide = zext i16 %size to i32
  ret i32 %wide
}

attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

