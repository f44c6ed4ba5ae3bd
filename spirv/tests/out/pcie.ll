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
  %v7 = load atomic i32, ptr addrspace(1) %v5 syncscope("agent") monotonic, align 4
  br label %b2
b2:
  %v8 = phi i32 [ %v7, %b1 ], [ %v12, %b6 ]
  %v9 = call i32 @llvm.smax.i32(i32 %v8, i32 %v6)
  %v10 = icmp ne i32 %v9, %v8
  br i1 %v10, label %b4, label %b5
b4:
  %pair11 = cmpxchg ptr addrspace(1) %v5, i32 %v8, i32 %v9 syncscope("agent") monotonic monotonic, align 4
  %v11 = extractvalue { i32, i1 } %pair11, 0
  br label %b6
b5:
  br label %b6
b6:
  %v12 = phi i32 [ %v11, %b4 ], [ %v8, %b5 ]
  %v13 = icmp ne i32 %v12, %v8
  br i1 %v13, label %b2, label %b3
b3:
  %v14 = getelementptr inbounds %struct.0, ptr %v2, i32 0, i32 1
  %v15 = load ptr addrspace(1), ptr %v14, align 8
  %v16 = load atomic i32, ptr addrspace(1) %v15 syncscope("agent") monotonic, align 4
  br label %b7
b7:
  %v17 = phi i32 [ %v16, %b3 ], [ %v23, %b11 ]
  %v18 = bitcast i32 %v17 to float
  %v19 = fadd float %v18, %v4
  %v20 = bitcast float %v19 to i32
  %v21 = icmp ne i32 %v20, %v17
  br i1 %v21, label %b9, label %b10
b9:
  %pair22 = cmpxchg ptr addrspace(1) %v15, i32 %v17, i32 %v20 syncscope("agent") monotonic monotonic, align 4
  %v22 = extractvalue { i32, i1 } %pair22, 0
  br label %b11
b10:
  br label %b11
b11:
  %v23 = phi i32 [ %v22, %b9 ], [ %v17, %b10 ]
  %v24 = icmp ne i32 %v23, %v17
  br i1 %v24, label %b7, label %b8
b8:
  %v25 = bitcast i32 %v23 to float
  %v26 = load ptr, ptr addrspace(1) %v3, align 8
  %v27 = call i1 @llvm.amdgcn.is.shared(ptr %v26)
  br i1 %v27, label %b12, label %b13
b12:
  %v28 = addrspacecast ptr %v26 to ptr addrspace(3)
  %v29 = atomicrmw or ptr addrspace(3) %v28, i32 %v12 acq_rel, align 4
  br label %b14
b13:
  %v30 = load atomic i32, ptr %v26 monotonic, align 4
  br label %b15
b15:
  %v31 = phi i32 [ %v30, %b13 ], [ %v33, %b15 ]
  %v32 = or i32 %v31, %v12
  %pair33 = cmpxchg ptr %v26, i32 %v31, i32 %v32 acq_rel monotonic, align 4
  %v33 = extractvalue { i32, i1 } %pair33, 0
  %v34 = icmp ne i32 %v33, %v31
  br i1 %v34, label %b15, label %b16
b16:
  br label %b14
b14:
  %v35 = phi i32 [ %v29, %b12 ], [ %v33, %b16 ]
  ret void
}

declare i1 @llvm.amdgcn.is.shared(ptr)
declare void @llvm.memcpy.p5.p4.i64(ptr addrspace(5), ptr addrspace(4), i64, i1)
declare i32 @llvm.smax.i32(i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
