target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"


define protected amdgpu_kernel void @built_ins(ptr addrspace(1) %v1) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.1(ptr addrspace(1) %v1)
  ret void
}

define internal void @function.1(ptr addrspace(1) %v1) #0 norecurse alwaysinline {
b0:
  %v35 = alloca <3 x i64>, align 32, addrspace(5)
  %v42 = alloca i32, align 4, addrspace(5)
  %v45 = alloca i32, align 4, addrspace(5)
  %v2 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v3 = getelementptr i32, ptr addrspace(4) %v2, i64 0
  %v4 = load i32, ptr addrspace(4) %v3, align 4, !invariant.load !{}
  %v5 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v6 = getelementptr i32, ptr addrspace(4) %v5, i64 3
  %v7 = load i32, ptr addrspace(4) %v6, align 4, !invariant.load !{}
  %v8 = lshr i32 %v7, 0
  %v9 = and i32 %v8, 2047
  %v10 = mul nuw i32 %v4, %v9
  %v11 = zext i32 %v10 to i64
  %v12 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v13 = getelementptr i32, ptr addrspace(4) %v12, i64 1
  %v14 = load i32, ptr addrspace(4) %v13, align 4, !invariant.load !{}
  %v15 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v16 = getelementptr i32, ptr addrspace(4) %v15, i64 3
  %v17 = load i32, ptr addrspace(4) %v16, align 4, !invariant.load !{}
  %v18 = lshr i32 %v17, 16
  %v19 = and i32 %v18, 2047
  %v20 = mul nuw i32 %v14, %v19
  %v21 = zext i32 %v20 to i64
  %v22 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v23 = getelementptr i32, ptr addrspace(4) %v22, i64 2
  %v24 = load i32, ptr addrspace(4) %v23, align 4, !invariant.load !{}
  %v25 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v26 = getelementptr i32, ptr addrspace(4) %v25, i64 4
  %v27 = load i32, ptr addrspace(4) %v26, align 4, !invariant.load !{}
  %v28 = lshr i32 %v27, 0
  %v29 = and i32 %v28, 2047
  %v30 = mul nuw i32 %v24, %v29
  %v31 = zext i32 %v30 to i64
  %v32 = insertelement <3 x i64> poison, i64 %v11, i32 0
  %v33 = insertelement <3 x i64> %v32, i64 %v21, i32 1
  %v34 = insertelement <3 x i64> %v33, i64 %v31, i32 2
  store <3 x i64> %v34, ptr addrspace(5) %v35, align 8
  %v36 = addrspacecast ptr addrspace(5) %v35 to ptr
  %v38 = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v39 = getelementptr i32, ptr addrspace(4) %v38, i64 16
  %v40 = load i32, ptr addrspace(4) %v39, align 4, !invariant.load !{}
  %v41 = and i32 %v40, 65535
  store i32 %v41, ptr addrspace(5) %v42, align 4
  %v43 = addrspacecast ptr addrspace(5) %v42 to ptr
  store i32 32, ptr addrspace(5) %v45, align 4
  %v46 = addrspacecast ptr addrspace(5) %v45 to ptr
  br label %b1
b1:
  %v37 = load <3 x i64>, ptr %v36, align 32
  %v44 = load i32, ptr %v43, align 4
  %v47 = load i32, ptr %v46, align 4
  %v48 = add i32 %v44, %v47
  store i32 %v48, ptr addrspace(1) %v1, align 4
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
