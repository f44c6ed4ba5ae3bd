target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @"control_flow"(ptr addrspace(1) %p10, i64 %p11) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
  call void @function.1(ptr addrspace(1) %p10, i64 %p11)
  ret void
}

define internal void @function.1(ptr addrspace(1) %p10, i64 %p11) #0 alwaysinline {
  br label %b12
b12:
  switch i64 %p11, label %b13 [ i64 0, label %b14 i64 4294967296, label %b14 ]
b13:
  %v1 = phi i64 [ 0, %b12 ], [ %v2, %b13 ]
  %v2 = add i64 %v1, 1
  %v3 = icmp ult i64 %v2, %p11
  br i1 %v3, label %b13, label %b14, !llvm.loop !1
b14:
  %v4 = phi i64 [ 0, %b12 ], [ 0, %b12 ], [ %v2, %b13 ]
  store i64 %v4, ptr addrspace(1) %p10, align 8
  ret void
}


attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!2}
!0 = !{!"llvm.loop.unroll.count", i32 4}
!1 = distinct !{!1, !0}
!2 = !{i32 1, !"amdhsa_code_object_version", i32 500}

