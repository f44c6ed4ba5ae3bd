target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

@"data.2" = internal addrspace(4) constant [2 x i32] [i32 2, i32 0], align 4
@"data.23" = internal addrspace(3) global [6 x i32] undef, align 4
@urhip.variables = protected addrspace(4) externally_initialized global [2 x ptr addrspace(1)] zeroinitializer, align 8

define protected amdgpu_kernel void @"variables"(i32 %p24) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
  call void @function.1(i32 %p24)
  ret void
}

define internal void @function.1(i32 %p24) #0 alwaysinline {
  %v3 = getelementptr ptr addrspace(1), ptr addrspace(4) @urhip.variables, i64 0
  %v4 = load ptr addrspace(1), ptr addrspace(4) %v3, align 8
  %v6 = getelementptr ptr addrspace(1), ptr addrspace(4) @urhip.variables, i64 1
  %v7 = load ptr addrspace(1), ptr addrspace(4) %v6, align 8
  br label %b25
b25:
  %v1 = getelementptr [2 x i32], ptr addrspace(4) @"data.2", i32 0, i32 %p24
  %v2 = load i32, ptr addrspace(4) %v1, align 4
  %v5 = load ptr, ptr addrspace(1) %v4, align 8
  store i32 %v2, ptr %v5, align 4
  store i32 3, ptr addrspace(1) %v7, align 4
  %v8 = getelementptr [6 x i32], ptr addrspacecast (ptr addrspace(3) @"data.23" to ptr), i32 0, i32 %p24
  %v9 = addrspacecast ptr %v8 to ptr addrspace(3)
  store i32 %v2, ptr addrspace(3) %v9, align 4
  ret void
}


attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

@"variable.counter" = protected addrspace(1) externally_initialized global i32 2, align 4
@"data.3" = protected addrspace(1) externally_initialized global ptr addrspacecast (ptr addrspace(1) @"variable.counter" to ptr), align 8


attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

