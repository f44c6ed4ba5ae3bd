target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

%struct.0 = type { i32, i1 }

define protected amdgpu_kernel void @integers(i32 %v1, i32 %v2) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.2(i32 %v1, i32 %v2)
  ret void
}

define internal void @function.2(i32 %v1, i32 %v2) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v3 = call i32 @llvm.abs.i32(i32 %v1, i1 false)
  %v4 = call i32 @llvm.ctlz.i32(i32 %v1, i1 false)
  %v5 = call i32 @llvm.cttz.i32(i32 %v1, i1 false)
  %v6 = call i32 @llvm.ctpop.i32(i32 %v1)
  %v7 = call i32 @llvm.smax.i32(i32 %v1, i32 %v2)
  %v8 = call i32 @llvm.smin.i32(i32 %v1, i32 %v2)
  %v9 = sub i32 %v7, %v8
  %v10 = call i32 @llvm.uadd.sat.i32(i32 %v1, i32 %v2)
  %v11 = call i32 @llvm.ssub.sat.i32(i32 %v1, i32 %v2)
  %v12 = and i32 %v1, %v2
  %v13 = xor i32 %v1, %v2
  %v14 = ashr i32 %v13, 1
  %v15 = add i32 %v12, %v14
  %v16 = or i32 %v1, %v2
  %v17 = xor i32 %v1, %v2
  %v18 = lshr i32 %v17, 1
  %v19 = sub i32 %v16, %v18
  %v20 = call i32 @llvm.smax.i32(i32 %v1, i32 %v2)
  %v21 = call i32 @llvm.umin.i32(i32 %v1, i32 %v2)
  %v22 = sext i32 %v1 to i64
  %v23 = sext i32 %v2 to i64
  %v24 = mul i64 %v22, %v23
  %v25 = lshr i64 %v24, 32
  %v26 = trunc i64 %v25 to i32
  %v27 = mul i32 %v1, %v2
  %v28 = call i32 @llvm.fshl.i32(i32 %v1, i32 %v1, i32 %v2)
  %v29 = call i32 @llvm.smax.i32(i32 %v1, i32 %v2)
  %v30 = call i32 @llvm.smin.i32(i32 %v29, i32 %v1)
  %v31 = zext i32 %v1 to i64
  %v32 = zext i32 %v2 to i64
  %v33 = mul i64 %v31, %v32
  %v34 = lshr i64 %v33, 32
  %v35 = trunc i64 %v34 to i32
  %v36 = add i32 %v35, %v1
  %v37 = sext i32 %v1 to i64
  %v38 = sext i32 %v2 to i64
  %v39 = mul i64 %v37, %v38
  %v40 = sext i32 %v1 to i64
  %v41 = add i64 %v39, %v40
  %v42 = call i64 @llvm.smin.i64(i64 %v41, i64 2147483647)
  %v43 = call i64 @llvm.smax.i64(i64 %v42, i64 -2147483648)
  %v44 = trunc i64 %v43 to i32
  %v45 = xor i32 %v1, %v2
  %v46 = and i32 %v45, %v1
  %v47 = xor i32 %v1, %v46
  %v48 = icmp ne i32 %v1, 0
  %v49 = select i1 %v48, i32 %v2, i32 %v1
  %v50 = zext i32 %v1 to i64
  %v51 = zext i32 %v2 to i64
  %v52 = shl i64 %v50, 32
  %v53 = or i64 %v52, %v51
  %v54 = mul i32 %v1, %v2
  %v55 = zext i32 %v1 to i64
  %v56 = zext i32 %v2 to i64
  %v57 = mul i64 %v55, %v56
  %v58 = lshr i64 %v57, 32
  %v59 = trunc i64 %v58 to i32
  %v60 = icmp ne i32 %v59, 0
  %v61 = insertvalue %struct.0 poison, i32 %v54, 0
  %v62 = insertvalue %struct.0 %v61, i1 %v60, 1
  ret void
}

declare i32 @llvm.abs.i32(i32, i1)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.ctpop.i32(i32)
declare i32 @llvm.cttz.i32(i32, i1)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare i32 @llvm.smax.i32(i32, i32)
declare i64 @llvm.smax.i64(i64, i64)
declare i32 @llvm.smin.i32(i32, i32)
declare i64 @llvm.smin.i64(i64, i64)
declare i32 @llvm.ssub.sat.i32(i32, i32)
declare i32 @llvm.uadd.sat.i32(i32, i32)
declare i32 @llvm.umin.i32(i32, i32)

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" "amdgpu-no-hostcall-ptr" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
