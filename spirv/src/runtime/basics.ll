; The local memory that a launch adds. Its start suits the widest vector.
@urhip.local_memory = external addrspace(3) global [0 x i8], align 128

; A dispatch packet has its number of dimensions at byte 2, three 16-bit local sizes at 4, and three 32-bit global
; sizes at 12.
define internal i32 @urhip.dimensions() #0 alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %field = getelementptr inbounds i8, ptr addrspace(4) %packet, i32 2
  %setup = load i16, ptr addrspace(4) %field, align 2, !invariant.load !{}
  %count = and i16 %setup, 3
  %wide = zext i16 %count to i32
  ret i32 %wide
}

define internal i32 @urhip.local_size(i32 %axis) #0 alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %index = add i32 %axis, 2
  %field = getelementptr inbounds i16, ptr addrspace(4) %packet, i32 %index
  %size = load i16, ptr addrspace(4) %field, align 2, !invariant.load !{}, !range !{i16 1, i16 1025}
  %wide = zext i16 %size to i32
  ret i32 %wide
}

define internal i32 @urhip.global_size(i32 %axis) #0 alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %index = add i32 %axis, 3
  %field = getelementptr inbounds i32, ptr addrspace(4) %packet, i32 %index
  %size = load i32, ptr addrspace(4) %field, align 4, !invariant.load !{}
  ret i32 %size
}

; From code object version 5, the hidden arguments begin with the numbers of work-groups.
define internal i32 @urhip.group_count(i32 %axis) #0 alwaysinline {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr inbounds i32, ptr addrspace(4) %hidden, i32 %axis
  %count = load i32, ptr addrspace(4) %field, align 4, !invariant.load !{}
  ret i32 %count
}

; Rounds to the nearest, and to even on a tie. A NaN stays one.
define internal i16 @urhip.to_bfloat16(float %value) #0 alwaysinline {
  %bits = bitcast float %value to i32
  %kept = lshr i32 %bits, 16
  %odd = and i32 %kept, 1
  %half = add i32 %odd, 32767
  %sum = add i32 %bits, %half
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %kept, 64
  %is_nan = fcmp uno float %value, 0.0
  %result = select i1 %is_nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %result to i16
  ret i16 %narrow
}

declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
