target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @"inlined"(ptr addrspace(1) %p22) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
  call void @function.2(ptr addrspace(1) %p22)
  ret void
}

define internal void @function.2(ptr addrspace(1) %p22) #0 alwaysinline {
  br label %b23
b23:
  store i32 1, ptr addrspace(1) %p22, align 4
  store i32 10, ptr addrspace(1) %p22, align 4
  ret void
}


attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

