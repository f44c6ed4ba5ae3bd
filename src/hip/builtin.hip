// The adapter's own kernels. AMD GPUs get them through hiprtc on first need. For NVIDIA, builtin.ptx is this file
// after: clang++ -x cuda --cuda-device-only --cuda-gpu-arch=sm_50 -nocudainc -nocudalib -O2 -S builtin.hip

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef u32 Chunk __attribute__((ext_vector_type(4)));

#ifdef __CUDA__
#define POSITION(axis) \
  (u64(__nvvm_read_ptx_sreg_ctaid_##axis()) * __nvvm_read_ptx_sreg_ntid_##axis() + __nvvm_read_ptx_sreg_tid_##axis())
#else
#define POSITION(axis) \
  (u64(__builtin_amdgcn_workgroup_id_##axis()) * __builtin_amdgcn_workgroup_size_##axis() + __builtin_amdgcn_workitem_id_##axis())
#endif

struct Pattern {
  u8 bytes[512];
};

// A thread writes every `step`th aligned chunk of 16 bytes. The step is a multiple of the pattern's period, so
// all of its chunks in a row are the same.
extern "C" __attribute__((global)) void urhip_fill(u64 address, u64 pitch, u64 width, u64 rows, u64 step,
                                                   u64 row_step, u64 period, Pattern pattern) {
  u64 first = POSITION(x);
  if (first >= step) return;
  for (u64 row = POSITION(y); row < rows; row += row_step) {
    u64 start = address + row * pitch, end = start + width;
    u64 at = (start & ~15ull) + first * 16;
    if (at >= end) continue;
    u32 phase = (row * width + 16 * period + at - start) % period;
    Chunk chunk = 0;
#pragma unroll
    for (int byte = 0; byte < 16; byte++) {
      chunk[byte / 4] |= u32(pattern.bytes[phase]) << byte % 4 * 8;
      phase = phase + 1 == period ? 0 : phase + 1;
    }
#pragma nounroll
    for (; at < end; at += step * 16) {
      if (at >= start && at + 16 <= end) {
        *(Chunk *)at = chunk;
        continue;
      }
#pragma unroll
      for (int byte = 0; byte < 16; byte++)
        if (at + byte >= start && at + byte < end) *(u8 *)(at + byte) = chunk[byte / 4] >> byte % 4 * 8;
    }
  }
}

extern "C" __attribute__((global)) void urhip_copy(u64 to, u64 to_pitch, u64 from, u64 from_pitch, u64 width,
                                                   u64 rows, u64 step, u64 row_step) {
  for (u64 row = POSITION(y); row < rows; row += row_step) {
    u64 target = to + row * to_pitch, source = from + row * from_pitch;
    u64 chunks = (target | source) & 15 ? 0 : width / 16;
#pragma nounroll
    for (u64 at = POSITION(x); at < chunks; at += step) ((Chunk *)target)[at] = ((Chunk *)source)[at];
#pragma nounroll
    for (u64 at = chunks * 16 + POSITION(x); at < width; at += step) ((u8 *)target)[at] = ((u8 *)source)[at];
  }
}
