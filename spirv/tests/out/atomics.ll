target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@urhip.local_memory = external addrspace(3) global [0 x i8], align 128
@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1, align 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_daz_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1, align 1

define protected amdgpu_kernel void @atomics(ptr addrspace(1) %v1, i32 %v2, i32 %v6) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  %v3 = zext i32 %v2 to i64
  %v4 = getelementptr i8, ptr addrspace(3) @urhip.local_memory, i64 %v3
  %v5 = addrspacecast ptr addrspace(3) %v4 to ptr
  call void @function.1(ptr addrspace(1) %v1, ptr %v5, i32 %v6)
  ret void
}

define internal void @function.1(ptr addrspace(1) %v1, ptr %v2, i32 %v3) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v4 = load atomic i32, ptr addrspace(1) %v1 syncscope("agent") acquire, align 4
  store atomic i32 %v4, ptr addrspace(1) %v1 release, align 4
  %v5 = addrspacecast ptr %v2 to ptr addrspace(3)
  %v6 = atomicrmw add ptr addrspace(3) %v5, i32 %v4 syncscope("workgroup") monotonic, align 4
  %pair7 = cmpxchg ptr addrspace(1) %v1, i32 %v4, i32 %v6 syncscope("wavefront") acq_rel acquire, align 4
  %v7 = extractvalue { i32, i1 } %pair7, 0
  %v8 = load atomic i32, ptr addrspace(1) %v1 monotonic, align 4
  br label %b2
b2:
  %v9 = phi i32 [ %v8, %b1 ], [ %v11, %b2 ]
  %v10 = call i32 @llvm.umin.i32(i32 %v9, i32 %v7)
  %pair11 = cmpxchg ptr addrspace(1) %v1, i32 %v9, i32 %v10 seq_cst monotonic, align 4
  %v11 = extractvalue { i32, i1 } %pair11, 0
  %v12 = icmp ne i32 %v11, %v9
  br i1 %v12, label %b2, label %b3
b3:
  fence syncscope("agent") acquire
  fence syncscope("wavefront") release
  call void @llvm.amdgcn.wave.barrier()
  fence syncscope("wavefront") acquire
  fence syncscope("agent") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("agent") acquire
  fence syncscope("agent") release
  call void @__ockl_grid_sync()
  fence syncscope("agent") acquire
  ret void
}

declare void @__ockl_grid_sync()
declare void @llvm.amdgcn.s.barrier()
declare void @llvm.amdgcn.wave.barrier()
declare i32 @llvm.umin.i32(i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
