target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, i64 }

define protected amdgpu_kernel void @"arguments"(ptr addrspace(1) noalias %p4, ptr addrspace(4) byref(%struct.0) align 8 %p3, i32 %p17) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
  %v1 = alloca %struct.0, align 8, addrspace(5)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 8 %v1, ptr addrspace(4) align 8 %p3, i64 16, i1 false)
  %v2 = addrspacecast ptr addrspace(5) %v1 to ptr
  %v3 = zext i32 %p17 to i64
  %v4 = getelementptr i8, ptr addrspace(3) @urhip.local_memory, i64 %v3
  %v5 = addrspacecast ptr addrspace(3) %v4 to ptr
  call void @function.1(ptr addrspace(1) %p4, ptr %v2, ptr %v5)
  ret void
}

define internal void @function.1(ptr addrspace(1) noalias %p4, ptr %p3, ptr %p17) #0 alwaysinline {
  %v1 = call i32 @llvm.amdgcn.workgroup.id.x()
  %v2 = call i32 @urhip.local_size(i32 0)
  %v3 = call i32 @llvm.amdgcn.workitem.id.x()
  %v4 = mul nuw i32 %v1, %v2
  %v5 = add nuw i32 %v4, %v3
  %v6 = zext i32 %v5 to i64
  %v7 = call i32 @llvm.amdgcn.workgroup.id.y()
  %v8 = call i32 @urhip.local_size(i32 1)
  %v9 = call i32 @llvm.amdgcn.workitem.id.y()
  %v10 = mul nuw i32 %v7, %v8
  %v11 = add nuw i32 %v10, %v9
  %v12 = zext i32 %v11 to i64
  %v13 = call i32 @llvm.amdgcn.workgroup.id.z()
  %v14 = call i32 @urhip.local_size(i32 2)
  %v15 = call i32 @llvm.amdgcn.workitem.id.z()
  %v16 = mul nuw i32 %v13, %v14
  %v17 = add nuw i32 %v16, %v15
  %v18 = zext i32 %v17 to i64
  %v19 = insertelement <3 x i64> poison, i64 %v6, i32 0
  %v20 = insertelement <3 x i64> %v19, i64 %v12, i32 1
  %v21 = insertelement <3 x i64> %v20, i64 %v18, i32 2
  %v22 = alloca <3 x i64>, align 32, addrspace(5)
  store <3 x i64> %v21, ptr addrspace(5) %v22, align 8
  %v23 = addrspacecast ptr addrspace(5) %v22 to ptr
  br label %b18
b18:
  %v24 = load <3 x i64>, ptr %v23, align 32
  %v25 = extractelement <3 x i64> %v24, i32 0
  %v26 = getelementptr inbounds %struct.0, ptr %p3, i32 0, i32 1
  %v27 = load i64, ptr %v26, align 8
  %v28 = addrspacecast ptr %p17 to ptr addrspace(3)
  store volatile i64 %v27, ptr addrspace(3) %v28, align 8
  %v29 = getelementptr inbounds i64, ptr addrspace(1) %p4, i64 %v25
  store i64 %v27, ptr addrspace(1) %v29, align 8, !nontemporal !{i32 1}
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

