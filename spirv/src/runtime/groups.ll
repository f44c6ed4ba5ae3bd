; Complex multiplication.
define internal $T @urhip.combine.cmul.$S($T %left, $T %right) #0 alwaysinline {
  %real = shufflevector $T %left, $T poison, <2 x i32> <i32 0, i32 0>
  %imaginary = shufflevector $T %left, $T poison, <2 x i32> <i32 1, i32 1>
  %negated = fneg $T %right
  %turned = shufflevector $T %negated, $T %right, <2 x i32> <i32 1, i32 2>
  %first = fmul $T %real, %right
  %second = fmul $T %imaginary, %turned
  %product = fadd $T %first, %second
  ret $T %product
}

define internal $T @urhip.combine.smin.$S($T %left, $T %right) #0 alwaysinline {
  %result = call $T @llvm.smin.$S($T %left, $T %right)
  ret $T %result
}

declare $T @llvm.smin.$S($T, $T)

define internal $T @urhip.combine.smax.$S($T %left, $T %right) #0 alwaysinline {
  %result = call $T @llvm.smax.$S($T %left, $T %right)
  ret $T %result
}

declare $T @llvm.smax.$S($T, $T)

define internal $T @urhip.combine.umin.$S($T %left, $T %right) #0 alwaysinline {
  %result = call $T @llvm.umin.$S($T %left, $T %right)
  ret $T %result
}

declare $T @llvm.umin.$S($T, $T)

define internal $T @urhip.combine.umax.$S($T %left, $T %right) #0 alwaysinline {
  %result = call $T @llvm.umax.$S($T %left, $T %right)
  ret $T %result
}

declare $T @llvm.umax.$S($T, $T)

define internal $T @urhip.combine.minnum.$S($T %left, $T %right) #0 alwaysinline {
  %result = call $T @llvm.minnum.$S($T %left, $T %right)
  ret $T %result
}

declare $T @llvm.minnum.$S($T, $T)

define internal $T @urhip.combine.maxnum.$S($T %left, $T %right) #0 alwaysinline {
  %result = call $T @llvm.maxnum.$S($T %left, $T %right)
  ret $T %result
}

declare $T @llvm.maxnum.$S($T, $T)

define internal $T @urhip.combine.$OP.$S($T %left, $T %right) #0 alwaysinline {
  %result = $OP $T %left, %right
  ret $T %result
}

; An inclusive scan within each run of %width lanes, of which the first are active.
define internal $T @urhip.scan.$OP.$S($T %value, i32 %width) #0 alwaysinline {
entry:
  %lane = call i32 @urhip.wave_lane()
  %place = urem i32 %lane, %width
  br label %step
step:
  %distance = phi i32 [ 1, %entry ], [ %doubled, %step ]
  %total = phi $T [ %value, %entry ], [ %next, %step ]
  %source = sub i32 %lane, %distance
  %earlier = call $T @urhip.shuffle.$S($T %total, i32 %source)
  %combined = call $T @urhip.combine.$OP.$S($T %earlier, $T %total)
  %has_earlier = icmp uge i32 %place, %distance
  %next = select i1 %has_earlier, $T %combined, $T %total
  %doubled = shl i32 %distance, 1
  %goes_on = icmp ult i32 %doubled, %width
  br i1 %goes_on, label %step, label %done
done:
  ret $T %next
}

; In the three functions that take it, %mode is SPIR-V's: 1 for an inclusive scan, 2 for an exclusive one, and else a
; reduction. The caller is work-item %index of a work-group of %items.
define internal $T @urhip.sub_group.$OP.$S($T %value, $T %identity, i32 %mode, i32 %index, i32 %items) #0 alwaysinline {
  %inclusive = call $T @urhip.scan.$OP.$S($T %value, i32 $SIZE)
  %lane = call i32 @urhip.sub_group_lane()
  %size = call i32 @urhip.sub_group_size(i32 %index, i32 %items)
  %is_exclusive = icmp eq i32 %mode, 2
  %end = select i1 %is_exclusive, i32 %lane, i32 %size
  %last = sub i32 %end, 1
  %source = call i32 @urhip.wave_lane_of(i32 %last)
  %found = call $T @urhip.shuffle.$S($T %inclusive, i32 %source)
  %is_first = icmp eq i32 %lane, 0
  %is_empty = and i1 %is_exclusive, %is_first
  %other = select i1 %is_empty, $T %identity, $T %found
  %is_inclusive = icmp eq i32 %mode, 1
  %result = select i1 %is_inclusive, $T %inclusive, $T %other
  ret $T %result
}

; One value for each wave of the largest work-group.
@urhip.wave_totals.$S = internal addrspace(3) global [32 x $T] undef

; Each wave scans by itself and leaves its total in local memory. Then each combines the totals that concern it.
define internal $T @urhip.work_group.$OP.$S($T %value, $T %identity, i32 %mode, i32 %index, i32 %items) #0 alwaysinline {
entry:
  %inclusive = call $T @urhip.scan.$OP.$S($T %value, i32 $WAVE)
  %lane = call i32 @urhip.wave_lane()
  %previous_lane = sub i32 %lane, 1
  %previous = call $T @urhip.shuffle.$S($T %inclusive, i32 %previous_lane)
  %wave = udiv i32 %index, $WAVE
  %last_item = sub i32 %items, 1
  %end_of_wave = sub i32 $WAVE, 1
  %last_of_wave = or i32 %index, %end_of_wave
  %writer = call i32 @llvm.umin.i32(i32 %last_of_wave, i32 %last_item)
  %is_writer = icmp eq i32 %index, %writer
  br i1 %is_writer, label %write, label %written
write:
  %own_total = getelementptr $T, ptr addrspace(3) @urhip.wave_totals.$S, i32 %wave
  store $T %inclusive, ptr addrspace(3) %own_total
  br label %written
written:
  call void @urhip.work_group_barrier()
  %is_inclusive = icmp eq i32 %mode, 1
  %is_exclusive = icmp eq i32 %mode, 2
  %is_scan = or i1 %is_inclusive, %is_exclusive
  %last_wave = udiv i32 %last_item, $WAVE
  %waves = add i32 %last_wave, 1
  %count = select i1 %is_scan, i32 %wave, i32 %waves
  %first_total = load $T, ptr addrspace(3) @urhip.wave_totals.$S
  br label %test
test:
  %other = phi i32 [ 1, %written ], [ %next_other, %add ]
  %total = phi $T [ %first_total, %written ], [ %next_total, %add ]
  %goes_on = icmp ult i32 %other, %count
  br i1 %goes_on, label %add, label %done
add:
  %address = getelementptr $T, ptr addrspace(3) @urhip.wave_totals.$S, i32 %other
  %found = load $T, ptr addrspace(3) %address
  %next_total = call $T @urhip.combine.$OP.$S($T %total, $T %found)
  %next_other = add i32 %other, 1
  br label %test
done:
  call void @urhip.work_group_barrier()
  %is_first_lane = icmp eq i32 %lane, 0
  %exclusive = select i1 %is_first_lane, $T %identity, $T %previous
  %within_wave = select i1 %is_exclusive, $T %exclusive, $T %inclusive
  %with_earlier = call $T @urhip.combine.$OP.$S($T %total, $T %within_wave)
  %is_first_wave = icmp eq i32 %wave, 0
  %scanned = select i1 %is_first_wave, $T %within_wave, $T %with_earlier
  %result = select i1 %is_scan, $T %scanned, $T %total
  ret $T %result
}

; Over whichever lanes are active in each cluster of %width lanes, one lane at a time.
define internal $T @urhip.active_lanes.$OP.$S($T %value, $T %identity, i32 %mode, i32 %width) #0 alwaysinline {
entry:
  %active = call i64 @urhip.wave_ballot.$WAVE(i1 true)
  %lane = call i32 @urhip.wave_lane()
  %size = call i32 @llvm.umin.i32(i32 %width, i32 $SIZE)
  %place = urem i32 %lane, %size
  %first = sub i32 %lane, %place
  %is_inclusive = icmp eq i32 %mode, 1
  %is_exclusive = icmp eq i32 %mode, 2
  %through = add i32 %place, 1
  %end_unless_exclusive = select i1 %is_inclusive, i32 %through, i32 %size
  %end = select i1 %is_exclusive, i32 %place, i32 %end_unless_exclusive
  br label %step
step:
  %other = phi i32 [ 0, %entry ], [ %next_other, %step ]
  %total = phi $T [ %identity, %entry ], [ %next_total, %step ]
  %source = add i32 %first, %other
  %found = call $T @urhip.shuffle.$S($T %value, i32 %source)
  %combined = call $T @urhip.combine.$OP.$S($T %total, $T %found)
  %shift = zext i32 %source to i64
  %shifted = lshr i64 %active, %shift
  %is_active = trunc i64 %shifted to i1
  %is_before_end = icmp ult i32 %other, %end
  %counts = and i1 %is_active, %is_before_end
  %next_total = select i1 %counts, $T %combined, $T %total
  %next_other = add i32 %other, 1
  %goes_on = icmp ult i32 %next_other, %size
  br i1 %goes_on, label %step, label %done
done:
  ret $T %next_total
}

define internal $T @urhip.broadcast.$S($T %value, i1 %is_source) #0 alwaysinline {
  br i1 %is_source, label %write, label %written
write:
  store $T %value, ptr addrspace(3) @urhip.wave_totals.$S
  br label %written
written:
  call void @urhip.work_group_barrier()
  %found = load $T, ptr addrspace(3) @urhip.wave_totals.$S
  call void @urhip.work_group_barrier()
  ret $T %found
}

; This work-item copies the elements %first, %first + %step and so on. Each has $BYTES bytes.
define internal void @urhip.copy_elements.$BYTES.$ALIGNMENT(ptr %target, i64 %target_stride, ptr %source, i64 %source_stride, i64 %count, i32 %first, i32 %step) #0 alwaysinline {
entry:
  %wide_first = zext i32 %first to i64
  %wide_step = zext i32 %step to i64
  br label %test
test:
  %index = phi i64 [ %wide_first, %entry ], [ %next, %copy ]
  %goes_on = icmp ult i64 %index, %count
  br i1 %goes_on, label %copy, label %done
copy:
  %target_index = mul i64 %index, %target_stride
  %source_index = mul i64 %index, %source_stride
  %to = getelementptr [$BYTES x i8], ptr %target, i64 %target_index
  %from = getelementptr [$BYTES x i8], ptr %source, i64 %source_index
  call void @llvm.memcpy.p0.p0.i64(ptr align $ALIGNMENT %to, ptr align $ALIGNMENT %from, i64 $BYTES, i1 false)
  %next = add i64 %index, %wide_step
  br label %test
done:
  ret void
}

define internal void @urhip.work_group_barrier() #0 alwaysinline {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

; A barrier whose scope is known only as the kernel runs. SPIR-V has 1 for the device and 2 for the work-group.
define internal void @urhip.barrier_of(i32 %scope) #0 alwaysinline {
  switch i32 %scope, label %sub_group [ i32 1, label %device i32 2, label %work_group ]
device:
  call void @__ockl_grid_sync()
  ret void
work_group:
  call void @llvm.amdgcn.s.barrier()
  ret void
sub_group:
  call void @llvm.amdgcn.wave.barrier()
  ret void
}

declare void @llvm.amdgcn.s.barrier()

declare void @llvm.amdgcn.wave.barrier()

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

declare void @__ockl_grid_sync()
