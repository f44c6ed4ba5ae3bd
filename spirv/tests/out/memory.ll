target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @memory(ptr addrspace(1) %v1, i64 %v2) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(ptr addrspace(1) %v1, i64 %v2)
  ret void
}

define internal void @function.1(ptr addrspace(1) %v1, i64 %v2) #0 norecurse alwaysinline {
b0:
  %v3 = alloca [300 x i32], align 4, addrspace(5)
  %v4 = addrspacecast ptr addrspace(5) %v3 to ptr
  br label %b1
b1:
  call void @llvm.lifetime.start.p5(i64 -1, ptr addrspace(5) %v3)
  %v5 = getelementptr inbounds [300 x i32], ptr %v4, i32 0, i32 0
  call void @llvm.memcpy.p0.p1.i64(ptr align 4 %v5, ptr addrspace(1) align 4 %v1, i64 %v2, i1 false)
  %v6 = call i32 @function.17(ptr %v4)
  %v7 = getelementptr i32, ptr addrspace(1) %v1, i32 1
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) align 1 %v7, ptr addrspace(1) align 1 %v1, i64 4, i1 true)
  %v8 = icmp eq ptr addrspace(1) %v7, %v1
  %v9 = ptrtoint ptr addrspace(1) %v7 to i64
  %v10 = ptrtoint ptr addrspace(1) %v1 to i64
  %v11 = sub i64 %v9, %v10
  %v12 = sdiv i64 %v11, 4
  store i32 %v6, ptr addrspace(1) %v1, align 4
  call void @llvm.lifetime.end.p5(i64 -1, ptr addrspace(5) %v3)
  ret void
}

define internal i32 @function.17(ptr %v1) #0 norecurse noinline {
b0:
  %v2 = alloca [300 x i32], align 4, addrspace(5)
  %v4 = alloca i32, align 4, addrspace(5)
  call void @llvm.memcpy.p5.p0.i64(ptr addrspace(5) align 4 %v2, ptr align 4 %v1, i64 1200, i1 false)
  %v3 = addrspacecast ptr addrspace(5) %v2 to ptr
  %v5 = addrspacecast ptr addrspace(5) %v4 to ptr
  br label %b1
b1:
  store i32 2, ptr %v5, align 4
  %v6 = getelementptr [300 x i32], ptr %v3, i32 0, i32 1
  %v7 = load volatile i32, ptr %v6, align 4
  ret i32 %v7
}

declare void @llvm.lifetime.end.p5(i64, ptr addrspace(5))
declare void @llvm.lifetime.start.p5(i64, ptr addrspace(5))
declare void @llvm.memcpy.p0.p1.i64(ptr, ptr addrspace(1), i64, i1)
declare void @llvm.memcpy.p1.p1.i64(ptr addrspace(1), ptr addrspace(1), i64, i1)
declare void @llvm.memcpy.p5.p0.i64(ptr addrspace(5), ptr, i64, i1)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
