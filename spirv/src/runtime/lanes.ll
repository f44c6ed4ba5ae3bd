; A sub-group is a wave, or one of its equal parts.
define internal i32 @urhip.wave_lane() #0 alwaysinline {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %is_long = icmp eq i32 $WAVE, 64
  %own = select i1 %is_long, i32 %lane, i32 %low
  %bounded = urem i32 %own, $WAVE
  ret i32 %bounded
}

define internal i32 @urhip.sub_group_lane() #0 alwaysinline {
  %lane = call i32 @urhip.wave_lane()
  %own = urem i32 %lane, $SIZE
  ret i32 %own
}

; The wave's lane that is %lane of this sub-group, counting round.
define internal i32 @urhip.wave_lane_of(i32 %lane) #0 alwaysinline {
  %own = call i32 @urhip.wave_lane()
  %first = and i32 %own, -$SIZE
  %within = urem i32 %lane, $SIZE
  %found = or i32 %first, %within
  ret i32 %found
}

; The size of the sub-group of work-item %index, in a work-group of %items.
define internal i32 @urhip.sub_group_size(i32 %index, i32 %items) #0 alwaysinline {
  %first = and i32 %index, -$SIZE
  %left = sub i32 %items, %first
  %size = call i32 @llvm.umin.i32(i32 %left, i32 $SIZE)
  ret i32 %size
}

define internal i64 @urhip.wave_ballot.32(i1 %condition) #0 alwaysinline {
  %lanes = call i32 @llvm.amdgcn.ballot.i32(i1 %condition)
  %wide = zext i32 %lanes to i64
  ret i64 %wide
}

define internal i64 @urhip.wave_ballot.64(i1 %condition) #0 alwaysinline {
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %condition)
  ret i64 %lanes
}

define internal i64 @urhip.sub_group_ballot(i1 %condition) #0 alwaysinline {
  %lanes = call i64 @urhip.wave_ballot.$WAVE(i1 %condition)
  %first = call i32 @urhip.wave_lane_of(i32 0)
  %shift = zext i32 %first to i64
  %shifted = lshr i64 %lanes, %shift
  %spare = sub i64 64, $SIZE
  %all = lshr i64 -1, %spare
  %own = and i64 %shifted, %all
  ret i64 %own
}

; The value that %lane of the wave has. The hardware moves 32 bits at a time.
define internal i32 @urhip.shuffle.i32(i32 %value, i32 %lane) #0 alwaysinline {
  %address = shl i32 %lane, 2
  %found = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  ret i32 %found
}

define internal i64 @urhip.shuffle.i64(i64 %value, i32 %lane) #0 alwaysinline {
  %halves = bitcast i64 %value to <2 x i32>
  %found = call <2 x i32> @urhip.shuffle.v2i32(<2 x i32> %halves, i32 %lane)
  %whole = bitcast <2 x i32> %found to i64
  ret i64 %whole
}

define internal <2 x i32> @urhip.shuffle.v2i32(<2 x i32> %value, i32 %lane) #0 alwaysinline {
  %found = call <2 x i32> @urhip.shuffle_pair.i32(<2 x i32> %value, i32 %lane)
  ret <2 x i32> %found
}

define internal <2 x half> @urhip.shuffle.v2f16(<2 x half> %value, i32 %lane) #0 alwaysinline {
  %found = call <2 x half> @urhip.shuffle_pair.f16(<2 x half> %value, i32 %lane)
  ret <2 x half> %found
}

define internal <2 x float> @urhip.shuffle.v2f32(<2 x float> %value, i32 %lane) #0 alwaysinline {
  %found = call <2 x float> @urhip.shuffle_pair.f32(<2 x float> %value, i32 %lane)
  ret <2 x float> %found
}

define internal <2 x double> @urhip.shuffle.v2f64(<2 x double> %value, i32 %lane) #0 alwaysinline {
  %found = call <2 x double> @urhip.shuffle_pair.f64(<2 x double> %value, i32 %lane)
  ret <2 x double> %found
}

define internal <2 x $T> @urhip.shuffle_pair.$S(<2 x $T> %value, i32 %lane) #0 alwaysinline {
  %x = extractelement <2 x $T> %value, i32 0
  %y = extractelement <2 x $T> %value, i32 1
  %found_x = call $T @urhip.shuffle.$S($T %x, i32 %lane)
  %found_y = call $T @urhip.shuffle.$S($T %y, i32 %lane)
  %first = insertelement <2 x $T> poison, $T %found_x, i32 0
  %both = insertelement <2 x $T> %first, $T %found_y, i32 1
  ret <2 x $T> %both
}

define internal half @urhip.shuffle.f16(half %value, i32 %lane) #0 alwaysinline {
  %bits = bitcast half %value to i16
  %found = call i16 @urhip.shuffle.i16(i16 %bits, i32 %lane)
  %result = bitcast i16 %found to half
  ret half %result
}

define internal float @urhip.shuffle.f32(float %value, i32 %lane) #0 alwaysinline {
  %bits = bitcast float %value to i32
  %found = call i32 @urhip.shuffle.i32(i32 %bits, i32 %lane)
  %result = bitcast i32 %found to float
  ret float %result
}

define internal double @urhip.shuffle.f64(double %value, i32 %lane) #0 alwaysinline {
  %bits = bitcast double %value to i64
  %found = call i64 @urhip.shuffle.i64(i64 %bits, i32 %lane)
  %result = bitcast i64 %found to double
  ret double %result
}

; The narrow integers.
define internal $T @urhip.shuffle.$S($T %value, i32 %lane) #0 alwaysinline {
  %wide = zext $T %value to i32
  %found = call i32 @urhip.shuffle.i32(i32 %wide, i32 %lane)
  %narrow = trunc i32 %found to $T
  ret $T %narrow
}

declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)

declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)

declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)

declare $T @llvm.amdgcn.ballot.$S(i1)
