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
  %v6 = atomicrmw add ptr addrspace(1) %v5, i32 -2 syncscope("agent") monotonic, align 4
  %v7 = atomicrmw max ptr addrspace(1) %v5, i32 %v6 syncscope("agent") monotonic, align 4, !amdgpu.no.fine.grained.memory !{}
  %v8 = getelementptr inbounds %struct.0, ptr %v2, i32 0, i32 1
  %v9 = load ptr addrspace(1), ptr %v8, align 8
  %v10 = call float @llvm.fabs.f32(float %v4)
  %v11 = fcmp olt float %v10, 0x39B0000000000000
  br i1 %v11, label %b2, label %b3
b2:
  %v12 = load atomic i32, ptr addrspace(1) %v9 syncscope("agent") monotonic, align 4
  br label %b5
b5:
  %v13 = phi i32 [ %v12, %b2 ], [ %v19, %b9 ]
  %v14 = bitcast i32 %v13 to float
  %v15 = fadd float %v14, %v4
  %v16 = bitcast float %v15 to i32
  %v17 = icmp ne i32 %v16, %v13
  br i1 %v17, label %b7, label %b8
b7:
  %pair18 = cmpxchg ptr addrspace(1) %v9, i32 %v13, i32 %v16 syncscope("agent") monotonic monotonic, align 4
  %v18 = extractvalue { i32, i1 } %pair18, 0
  br label %b9
b8:
  br label %b9
b9:
  %v19 = phi i32 [ %v18, %b7 ], [ %v13, %b8 ]
  %v20 = icmp ne i32 %v19, %v13
  br i1 %v20, label %b5, label %b6
b6:
  %v21 = bitcast i32 %v19 to float
  br label %b4
b3:
  %v22 = atomicrmw fadd ptr addrspace(1) %v9, float %v4 syncscope("agent") monotonic, align 4, !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}
  br label %b4
b4:
  %v23 = phi float [ %v21, %b6 ], [ %v22, %b3 ]
  %v24 = load ptr, ptr addrspace(1) %v3, align 8
  %v25 = call i1 @llvm.amdgcn.is.shared(ptr %v24)
  br i1 %v25, label %b10, label %b11
b10:
  %v26 = addrspacecast ptr %v24 to ptr addrspace(3)
  %v27 = atomicrmw or ptr addrspace(3) %v26, i32 %v7 acq_rel, align 4
  br label %b12
b11:
  %v28 = load atomic i32, ptr %v24 monotonic, align 4
  br label %b13
b13:
  %v29 = phi i32 [ %v28, %b11 ], [ %v31, %b13 ]
  %v30 = or i32 %v29, %v7
  %pair31 = cmpxchg ptr %v24, i32 %v29, i32 %v30 acq_rel monotonic, align 4
  %v31 = extractvalue { i32, i1 } %pair31, 0
  %v32 = icmp ne i32 %v31, %v29
  br i1 %v32, label %b13, label %b14
b14:
  br label %b12
b12:
  %v33 = phi i32 [ %v27, %b10 ], [ %v31, %b14 ]
  ret void
}

declare i1 @llvm.amdgcn.is.shared(ptr)
declare float @llvm.fabs.f32(float)
declare void @llvm.memcpy.p5.p4.i64(ptr addrspace(5), ptr addrspace(4), i64, i1)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-unsafe-fp-atomics"="true" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
