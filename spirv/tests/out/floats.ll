target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0
@__oclc_daz_opt = hidden addrspace(4) constant i8 0
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1

define protected amdgpu_kernel void @"floats"(ptr addrspace(1) %p14, <4 x float> %p15, double %p16) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
  call void @function.2(ptr addrspace(1) %p14, <4 x float> %p15, double %p16)
  ret void
}

define internal void @function.2(ptr addrspace(1) %p14, <4 x float> %p15, double %p16) #0 alwaysinline {
  %v8 = alloca i32, align 4, addrspace(5)
  br label %b17
b17:
  %v1 = call <4 x float> @llvm.maxnum.v4f32(<4 x float> %p15, <4 x float> %p15)
  %v2 = extractelement <4 x float> %v1, i32 0
  %v3 = extractelement <4 x float> %v1, i32 1
  %v4 = extractelement <4 x float> %v1, i32 2
  %v5 = extractelement <4 x float> %v1, i32 3
  %v6 = call float @__ocml_len4_f32(float %v2, float %v3, float %v4, float %v5)
  %v7 = fdiv reassoc nnan ninf nsz arcp contract afn float %v6, 0x3FB99999A0000000
  %v9 = call double @__ocml_frexp_f64(double %p16, ptr addrspace(5) %v8)
  %v10 = load i32, ptr addrspace(5) %v8, align 4
  %v11 = getelementptr i32, ptr addrspace(1) %p14, i64 0
  store i32 %v10, ptr addrspace(1) %v11, align 4
  %v12 = fptrunc double %v9 to float
  %v13 = fpext float %v12 to double
  %v14 = fcmp ogt double %v13, %v9
  %v15 = fcmp olt double %v13, %v9
  %v16 = bitcast float %v12 to i32
  %v17 = bitcast float %v12 to i32
  %v18 = icmp slt i32 %v17, 0
  %v19 = sub i32 %v16, 1
  %v20 = add i32 %v16, 1
  %v21 = select i1 %v18, i1 %v15, i1 %v14
  %v22 = select i1 %v21, i32 %v19, i32 %v16
  %v23 = bitcast i32 %v22 to float
  %v24 = fadd float %v23, %v7
  %v25 = call float @llvm.ceil.f32(float %v24)
  %v26 = call i32 @llvm.fptosi.sat.i32.f32(float %v25)
  store i32 %v26, ptr addrspace(1) %p14, align 4
  ret void
}

declare double @__ocml_frexp_f64(double, ptr addrspace(5))
declare float @__ocml_len4_f32(float, float, float, float)
declare float @llvm.ceil.f32(float)
declare i32 @llvm.fptosi.sat.i32.f32(float)
declare <4 x float> @llvm.maxnum.v4f32(<4 x float>, <4 x float>)

attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}

