target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @icpx_defects(i32 %v1, i32 %v2, i16 %v3) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(i32 %v1, i32 %v2, i16 %v3)
  ret void
}

define internal void @function.1(i32 %v1, i32 %v2, i16 %v3) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v4 = add i32 %v1, %v2
  %v5 = icmp ugt i32 %v4, %v1
  %v6 = call i32 @llvm.uadd.sat.i32(i32 %v1, i32 %v2)
  %v7 = add i16 %v3, %v3
  %v8 = icmp ugt i16 %v7, %v3
  %v9 = select i1 %v8, i16 %v7, i16 -1
  %v10 = call i32 @llvm.fshr.i32(i32 %v1, i32 %v2, i32 %v6)
  ret void
}

declare i32 @llvm.fshr.i32(i32, i32, i32)
declare i32 @llvm.uadd.sat.i32(i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
