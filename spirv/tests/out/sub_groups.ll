target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @"sub_groups"(ptr addrspace(1) %p8) #0 "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !0 {
  call void @function.1(ptr addrspace(1) %p8)
  ret void
}

define internal void @function.1(ptr addrspace(1) %p8) #0 alwaysinline {
  br label %b9
b9:
  %v1 = load i32, ptr addrspace(1) %p8, align 4
  %v2 = icmp eq i32 %v1, 3
  %v3 = xor i1 %v2, false
  %v4 = call i64 @urhip.sub_group_ballot(i1 %v3)
  %v5 = icmp ne i64 %v4, 0
  %v6 = mul i32 0, 64
  %v7 = add i32 %v6, 3
  %v8 = call i32 @urhip.wave_lane_of(i32 %v7)
  %v9 = call i32 @urhip.shuffle.i32(i32 %v1, i32 %v8)
  %v10 = select i1 %v5, i32 %v9, i32 %v1
  store i32 %v10, ptr addrspace(1) %p8, align 4
  ret void
}

declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
define internal i32 @urhip.shuffle.i32(i32 %value, i32 %lane) #0 alwaysinline {
  %address = shl i32 %lane, 2
  %found = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  ret i32 %found
}
define internal i64 @urhip.sub_group_ballot(i1 %condition) #0 alwaysinline {
  %lanes = call i64 @urhip.wave_ballot.64(i1 %condition)
  %first = call i32 @urhip.wave_lane_of(i32 0)
  %shift = zext i32 %first to i64
  %shifted = lshr i64 %lanes, %shift
  %spare = sub i64 64, 16
  %all = lshr i64 -1, %spare
  %own = and i64 %shifted, %all
  ret i64 %own
}
define internal i64 @urhip.wave_ballot.64(i1 %condition) #0 alwaysinline {
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %condition)
  ret i64 %lanes
}
define internal i32 @urhip.wave_lane() #0 alwaysinline {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %is_long = icmp eq i32 64, 64
  %own = select i1 %is_long, i32 %lane, i32 %low
  %bounded = urem i32 %own, 64
  ret i32 %bounded
}
define internal i32 @urhip.wave_lane_of(i32 %lane) #0 alwaysinline {
  %own = call i32 @urhip.wave_lane()
  %first = and i32 %own, -16
  %within = urem i32 %lane, 16
  %found = or i32 %first, %within
  ret i32 %found
}

attributes #0 = { convergent nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" }
!llvm.module.flags = !{!1}
!0 = !{i32 64, i32 1, i32 1}
!1 = !{i32 1, !"amdhsa_code_object_version", i32 500}

