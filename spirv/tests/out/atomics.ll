target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0
@__oclc_daz_opt = hidden addrspace(4) constant i8 0
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1

define protected amdgpu_kernel void @"atomics"(ptr addrspace(1) %p15, i32 %p16, i32 %p17) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
  %v1 = zext i32 %p16 to i64
  %v2 = getelementptr i8, ptr addrspace(3) @urhip.local_memory, i64 %v1
  %v3 = addrspacecast ptr addrspace(3) %v2 to ptr
  call void @function.1(ptr addrspace(1) %p15, ptr %v3, i32 %p17)
  ret void
}

define internal void @function.1(ptr addrspace(1) %p15, ptr %p16, i32 %p17) #0 alwaysinline {
  br label %b18
b18:
  %v1 = load atomic i32, ptr addrspace(1) %p15 syncscope("agent") acquire, align 4
  store atomic i32 %v1, ptr addrspace(1) %p15 release, align 4
  %v2 = addrspacecast ptr %p16 to ptr addrspace(3)
  %v3 = atomicrmw add ptr addrspace(3) %v2, i32 %v1 syncscope("workgroup") monotonic
  %v4 = cmpxchg ptr addrspace(1) %p15, i32 %v1, i32 %v3 syncscope("wavefront") acq_rel acquire
  %v5 = extractvalue { i32, i1 } %v4, 0
  %v6 = atomicrmw umin ptr addrspace(1) %p15, i32 %v5 seq_cst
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
@urhip.local_memory = external addrspace(3) global [0 x i8], align 128

attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

