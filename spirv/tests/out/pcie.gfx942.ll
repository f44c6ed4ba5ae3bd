target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, ptr addrspace(1) }

define protected amdgpu_kernel void @pcie(ptr addrspace(1) %v1, ptr addrspace(4) byref(%struct.0) align 8 %v2, ptr addrspace(1) %v5, float %v6) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  %v3 = alloca %struct.0, align 8, addrspace(5)
  br label %b1
b1:
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 8 %v3, ptr addrspace(4) align 8 %v2, i64 16, i1 false)
  %v4 = addrspacecast ptr addrspace(5) %v3 to ptr
  call void @function.1(ptr addrspace(1) %v1, ptr %v4, ptr addrspace(1) %v5, float %v6)
  ret void
}

define internal void @function.1(ptr addrspace(1) %v1, ptr %v2, ptr addrspace(1) %v3, float %v4) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v5 = getelementptr inbounds i32, ptr addrspace(1) %v1, i32 1
  %v6 = atomicrmw sub ptr addrspace(1) %v5, i32 2 syncscope("agent") monotonic, align 4, !amdgpu.no.fine.grained.memory !{}
  %v7 = atomicrmw max ptr addrspace(1) %v5, i32 %v6 syncscope("agent") monotonic, align 4, !amdgpu.no.fine.grained.memory !{}
  %v8 = getelementptr inbounds %struct.0, ptr %v2, i32 0, i32 1
  %v9 = load ptr addrspace(1), ptr %v8, align 8
  %v10 = atomicrmw fadd ptr addrspace(1) %v9, float %v4 syncscope("agent") monotonic, align 4, !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}
  %v11 = load ptr, ptr addrspace(1) %v3, align 8
  %v12 = call i1 @llvm.amdgcn.is.shared(ptr %v11)
  br i1 %v12, label %b2, label %b3
b2:
  %v13 = addrspacecast ptr %v11 to ptr addrspace(3)
  %v14 = atomicrmw or ptr addrspace(3) %v13, i32 %v7 acq_rel, align 4
  br label %b4
b3:
  %v15 = load atomic i32, ptr %v11 monotonic, align 4
  br label %b5
b5:
  %v16 = phi i32 [ %v15, %b3 ], [ %v18, %b5 ]
  %v17 = or i32 %v16, %v7
  %pair18 = cmpxchg ptr %v11, i32 %v16, i32 %v17 acq_rel monotonic, align 4
  %v18 = extractvalue { i32, i1 } %pair18, 0
  %v19 = icmp ne i32 %v18, %v16
  br i1 %v19, label %b5, label %b6
b6:
  br label %b4
b4:
  %v20 = phi i32 [ %v14, %b2 ], [ %v18, %b6 ]
  ret void
}

declare i1 @llvm.amdgcn.is.shared(ptr)
declare void @llvm.memcpy.p5.p4.i64(ptr addrspace(5), ptr addrspace(4), i64, i1)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx942" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-unsafe-fp-atomics"="true" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
