target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@string.0 = internal addrspace(4) constant [22 x i8] c"An assertion failed.\0A\00", align 1
@data.18 = internal addrspace(4) constant [7 x i8] c"%d%f%s\00", align 1
@__oclc_wavefrontsize64 = hidden addrspace(4) constant i8 1, align 1
@__oclc_unsafe_math_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_finite_only_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_daz_opt = hidden addrspace(4) constant i8 0, align 1
@__oclc_correctly_rounded_sqrt32 = hidden addrspace(4) constant i8 1, align 1

define protected amdgpu_kernel void @printing(i8 %v1, float %v2, ptr addrspace(1) %v3) #0 norecurse "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,1024" {
b0:
  br label %b1
b1:
  call void @function.2(i8 %v1, float %v2, ptr addrspace(1) %v3)
  ret void
}

define internal i64 @urhip.print.string(i64 %v1, ptr %v2, i32 %v3) #0 norecurse noinline {
b0:
  br label %b1
b1:
  %v4 = icmp eq ptr %v2, null
  br i1 %v4, label %b2, label %b3
b2:
  br label %b4
b3:
  br label %b5
b5:
  %v5 = phi i64 [ 0, %b3 ], [ %v8, %b5 ]
  %v6 = getelementptr i8, ptr %v2, i64 %v5
  %v7 = load i8, ptr %v6, align 1
  %v8 = add i64 %v5, 1
  %v9 = icmp ne i8 %v7, 0
  br i1 %v9, label %b5, label %b6
b6:
  br label %b4
b4:
  %v10 = phi i64 [ 0, %b2 ], [ %v8, %b6 ]
  %v11 = call i64 @__ockl_printf_append_string_n(i64 %v1, ptr %v2, i64 %v10, i32 %v3)
  ret i64 %v11
}

define internal i8 @urhip.print.conversion(ptr %v1, i32 %v2) #0 norecurse noinline {
b0:
  br label %b1
b1:
  br label %b2
b2:
  %v3 = phi i8 [ 0, %b1 ], [ %v7, %b2 ]
  %v4 = phi ptr [ %v1, %b1 ], [ %v46, %b2 ]
  %v5 = phi i1 [ false, %b1 ], [ %v48, %b2 ]
  %v6 = phi i32 [ 0, %b1 ], [ %v49, %b2 ]
  %v7 = load i8, ptr %v4, align 1
  %v8 = or i8 %v7, 32
  %v9 = icmp eq i8 %v8, 97
  %v10 = or i1 false, %v9
  %v11 = icmp eq i8 %v8, 99
  %v12 = or i1 %v10, %v11
  %v13 = icmp eq i8 %v8, 100
  %v14 = or i1 %v12, %v13
  %v15 = icmp eq i8 %v8, 101
  %v16 = or i1 %v14, %v15
  %v17 = icmp eq i8 %v8, 102
  %v18 = or i1 %v16, %v17
  %v19 = icmp eq i8 %v8, 103
  %v20 = or i1 %v18, %v19
  %v21 = icmp eq i8 %v8, 105
  %v22 = or i1 %v20, %v21
  %v23 = icmp eq i8 %v8, 110
  %v24 = or i1 %v22, %v23
  %v25 = icmp eq i8 %v8, 111
  %v26 = or i1 %v24, %v25
  %v27 = icmp eq i8 %v8, 112
  %v28 = or i1 %v26, %v27
  %v29 = icmp eq i8 %v8, 115
  %v30 = or i1 %v28, %v29
  %v31 = icmp eq i8 %v8, 117
  %v32 = or i1 %v30, %v31
  %v33 = icmp eq i8 %v8, 120
  %v34 = or i1 %v32, %v33
  %v35 = icmp eq i8 %v7, 37
  %v36 = icmp eq i8 %v7, 42
  %v37 = icmp eq i8 %v7, 0
  %v38 = or i1 %v34, %v36
  %v39 = and i1 %v5, %v38
  %v40 = icmp eq i32 %v6, %v2
  %v41 = and i1 %v39, %v40
  %v42 = or i1 %v41, %v37
  %v43 = or i1 %v34, %v35
  %v44 = icmp eq i1 %v42, false
  %v45 = icmp eq i1 %v43, false
  %v46 = getelementptr i8, ptr %v4, i64 1
  %v47 = zext i1 %v39 to i32
  %v48 = select i1 %v5, i1 %v45, i1 %v35
  %v49 = add i32 %v6, %v47
  br i1 %v44, label %b2, label %b3
b3:
  ret i8 %v7
}

define internal i64 @urhip.print.number(i64 %v1, i64 %v2, i32 %v3) #0 norecurse noinline {
b0:
  br label %b1
b1:
  %v4 = call i64 @__ockl_printf_append_args(i64 %v1, i32 1, i64 %v2, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i32 %v3)
  ret i64 %v4
}

define internal i64 @urhip.print.pointer(i64 %v1, ptr %v2, i1 %v3, i32 %v4) #0 norecurse noinline {
b0:
  br label %b1
b1:
  %v5 = ptrtoint ptr %v2 to i64
  br i1 %v3, label %b2, label %b3
b2:
  %v6 = call i64 @urhip.print.string(i64 %v1, ptr %v2, i32 %v4)
  br label %b4
b3:
  %v7 = call i64 @urhip.print.number(i64 %v1, i64 %v5, i32 %v4)
  br label %b4
b4:
  %v8 = phi i64 [ %v6, %b2 ], [ %v7, %b3 ]
  ret i64 %v8
}

define internal void @function.2(i8 %v1, float %v2, ptr addrspace(1) %v3) #0 norecurse alwaysinline {
b0:
  br label %b1
b1:
  %v4 = addrspacecast ptr addrspace(4) @data.18 to ptr
  %v5 = call i64 @__ockl_fprintf_stdout_begin()
  %v6 = call i64 @urhip.print.string(i64 %v5, ptr %v4, i32 0)
  %v7 = call i8 @urhip.print.conversion(ptr %v4, i32 0)
  %v8 = icmp eq i8 %v7, 100
  %v9 = or i1 false, %v8
  %v10 = icmp eq i8 %v7, 105
  %v11 = or i1 %v9, %v10
  %v12 = sext i8 %v1 to i64
  %v13 = zext i8 %v1 to i64
  %v14 = select i1 %v11, i64 %v12, i64 %v13
  %v15 = call i64 @urhip.print.number(i64 %v6, i64 %v14, i32 0)
  %v16 = fpext float %v2 to double
  %v17 = bitcast double %v16 to i64
  %v18 = call i64 @urhip.print.number(i64 %v15, i64 %v17, i32 0)
  %v19 = call i8 @urhip.print.conversion(ptr %v4, i32 2)
  %v20 = icmp eq i8 %v19, 115
  %v21 = or i1 false, %v20
  %v22 = addrspacecast ptr addrspace(1) %v3 to ptr
  %v23 = call i64 @urhip.print.pointer(i64 %v18, ptr %v22, i1 %v21, i32 1)
  %v24 = call i64 @__ockl_fprintf_stderr_begin()
  %v25 = call i64 @urhip.print.string(i64 %v24, ptr addrspacecast (ptr addrspace(4) @string.0 to ptr), i32 1)
  call void @llvm.trap()
  ret void
}

declare i64 @__ockl_fprintf_stderr_begin()
declare i64 @__ockl_fprintf_stdout_begin()
declare i64 @__ockl_printf_append_args(i64, i32, i64, i64, i64, i64, i64, i64, i64, i32)
declare i64 @__ockl_printf_append_string_n(i64, ptr, i64, i32)
declare void @llvm.trap()

attributes #0 = { convergent mustprogress nounwind "target-cpu"="gfx90a" "target-features"="+wavefrontsize64" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-completion-action" }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 500}
