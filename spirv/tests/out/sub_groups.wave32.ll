target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @sub_groups(ptr addrspace(1) %v1) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !0 {
b0:
  br label %b1
b1:
  call void @function.1(ptr addrspace(1) %v1)
  ret void
}

define internal void @function.1(ptr addrspace(1) %v1) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v2 = load i32, ptr addrspace(1) %v1, align 4
  %v3 = icmp eq i32 %v2, 3
  %v4 = xor i1 %v3, false
  %v5 = call i32 @llvm.amdgcn.ballot.i32(i1 %v4)
  %v6 = zext i32 %v5 to i64
  %v7 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v8 = urem i32 %v7, 32
  %v9 = and i32 %v8, -16
  %v10 = zext i32 %v9 to i64
  %v11 = lshr i64 %v6, %v10
  %v12 = and i64 %v11, 65535
  %v13 = icmp ne i64 %v12, 0
  %v14 = mul i32 0, 64
  %v15 = add i32 %v14, 3
  %v16 = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %v17 = urem i32 %v16, 32
  %v18 = and i32 %v17, -16
  %v19 = urem i32 %v15, 16
  %v20 = or i32 %v18, %v19
  %v21 = shl i32 %v20, 2
  %v22 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v21, i32 %v2)
  %v23 = select i1 %v13, i32 %v22, i32 %v2
  store i32 %v23, ptr addrspace(1) %v1, align 4
  ret void
}

declare i32 @llvm.amdgcn.ballot.i32(i1)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx1100" "target-features"="+wavefrontsize32" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!1}
!0 = !{i32 64, i32 1, i32 1}
!1 = !{i32 1, !"amdgpu_code_object_version", i32 500}
