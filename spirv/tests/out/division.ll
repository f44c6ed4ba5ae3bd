target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1, align 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_daz_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1, align 1

define protected amdgpu_kernel void @division(float %v1, float %v2, double %v3) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.2(float %v1, float %v2, double %v3)
  ret void
}

define internal void @function.2(float %v1, float %v2, double %v3) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v4 = fdiv float %v1, %v2
  %v5 = fdiv nsz contract float %v1, %v2, !fpmath !{float 2.5}
  %v6 = fdiv reassoc nnan ninf nsz arcp contract afn float %v1, %v2
  %v7 = fdiv nsz float %v1, %v2
  %v8 = fdiv nsz double %v3, %v3
  %v9 = call float @__ocml_sqrt_f32(float %v1)
  %v10 = fcmp olt float %v1, 0x3810000000000000
  %v11 = fmul float %v1, 0x41F0000000000000
  %v12 = select i1 %v10, float %v11, float %v1
  %v13 = call float @llvm.amdgcn.sqrt.f32(float %v12)
  %v14 = fmul float %v13, 0x3EF0000000000000
  %v15 = select i1 %v10, float %v14, float %v13
  %v16 = fcmp olt float %v1, 0x3810000000000000
  %v17 = fmul float %v1, 0x41F0000000000000
  %v18 = select i1 %v16, float %v17, float %v1
  %v19 = call float @llvm.amdgcn.rsq.f32(float %v18)
  %v20 = fmul float %v19, 0x40F0000000000000
  %v21 = select i1 %v16, float %v20, float %v19
  %v22 = fmul nsz contract float %v2, %v21
  %v23 = call reassoc nnan ninf nsz arcp contract afn float @llvm.sqrt.f32(float %v1)
  ret void
}

declare float @__ocml_sqrt_f32(float)
declare float @llvm.amdgcn.rsq.f32(float)
declare float @llvm.amdgcn.sqrt.f32(float)
declare float @llvm.sqrt.f32(float)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
