target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1, align 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_daz_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1, align 1

define protected amdgpu_kernel void @opencl(ptr addrspace(1) %v1, <4 x float> %v2, double %v3) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.2(ptr addrspace(1) %v1, <4 x float> %v2, double %v3)
  ret void
}

define internal void @function.2(ptr addrspace(1) %v1, <4 x float> %v2, double %v3) #0 norecurse alwaysinline {
b0:
  %v11 = alloca i32, align 4, addrspace(5)
  br label %b1
b1:
  %v4 = call <4 x float> @llvm.maxnum.v4f32(<4 x float> %v2, <4 x float> %v2)
  %v5 = extractelement <4 x float> %v4, i32 0
  %v6 = extractelement <4 x float> %v4, i32 1
  %v7 = extractelement <4 x float> %v4, i32 2
  %v8 = extractelement <4 x float> %v4, i32 3
  %v9 = call float @__ocml_len4_f32(float %v5, float %v6, float %v7, float %v8)
  %v10 = fdiv reassoc nnan ninf nsz arcp contract afn float %v9, 0x3FB99999A0000000
  %v12 = call double @__ocml_frexp_f64(double %v3, ptr addrspace(5) %v11)
  %v13 = load i32, ptr addrspace(5) %v11, align 4
  %v14 = getelementptr i32, ptr addrspace(1) %v1, i64 0
  store i32 %v13, ptr addrspace(1) %v14, align 4
  %v15 = call double @__ocml_expm1_f64(double %v12)
  %v16 = call double @llvm.copysign.f64(double %v15, double %v12)
  %v17 = fptrunc double %v16 to float
  %v18 = fpext float %v17 to double
  %v19 = fcmp ogt double %v18, %v16
  %v20 = fcmp olt double %v18, %v16
  %v21 = bitcast float %v17 to i32
  %v22 = bitcast float %v17 to i32
  %v23 = icmp slt i32 %v22, 0
  %v24 = sub i32 %v21, 1
  %v25 = add i32 %v21, 1
  %v26 = select i1 %v23, i1 %v20, i1 %v19
  %v27 = select i1 %v26, i32 %v24, i32 %v21
  %v28 = bitcast i32 %v27 to float
  %v29 = fadd float %v28, %v10
  %v30 = call float @llvm.ceil.f32(float %v29)
  %v31 = call i32 @llvm.fptosi.sat.i32.f32(float %v30)
  store i32 %v31, ptr addrspace(1) %v1, align 4
  ret void
}

declare double @__ocml_expm1_f64(double)
declare double @__ocml_frexp_f64(double, ptr addrspace(5))
declare float @__ocml_len4_f32(float, float, float, float)
declare float @llvm.ceil.f32(float)
declare double @llvm.copysign.f64(double, double)
declare i32 @llvm.fptosi.sat.i32.f32(float)
declare <4 x float> @llvm.maxnum.v4f32(<4 x float>, <4 x float>)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
