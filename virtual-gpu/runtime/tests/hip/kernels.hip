// The kernels of the tests, compiled by hiprtc.

static __device__ unsigned global_id() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

// Left with its C++ name, for the fault reports.
__global__ void store_at(unsigned* cells, long offset) {
  cells[offset + global_id()] = 1;
}

extern "C" {

__device__ unsigned counter = 40;
// Needs a relocation.
__device__ unsigned* counter_pointer = &counter;
__constant__ unsigned step = 1;

__device__ void __ockl_grid_sync();

__global__ void count() {
  *counter_pointer += step;
}

__global__ void multiply_add(unsigned* cells, unsigned factor, unsigned term) {
  cells[global_id()] = cells[global_id()] * factor + term;
}

__global__ void copy(unsigned* to, const unsigned* from) {
  to[global_id()] = from[global_id()];
}

// Every lane reads the same pair, so the compiler makes one scalar load of it.
__global__ void add_pair(unsigned* __restrict__ sum, const unsigned* __restrict__ pair) {
  *sum = pair[0] + pair[1];
}

__global__ void triple(float* cells) {
  cells[global_id()] *= 3;
}

__global__ void add_float(float* cell) {
  unsafeAtomicAdd(cell, 1.0f);
}

// Whether LLVM makes this instruction or a loop depends on its version, so it is spelled out.
__global__ void raise_to_seven(unsigned* cell) {
#if __GFX12__
  asm volatile("global_atomic_max_u32 %0, %1, off scope:SCOPE_SYS" : : "v"(cell), "v"(7) : "memory");
#elif __GFX11__
  asm volatile("global_atomic_max_u32 %0, %1, off" : : "v"(cell), "v"(7) : "memory");
#else
  asm volatile("global_atomic_umax %0, %1, off" : : "v"(cell), "v"(7) : "memory");
#endif
}

__global__ void raise_to_seven_in_device_scope(unsigned* cell) {
  __hip_atomic_fetch_max(cell, 7, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

__global__ void add_one(unsigned* cell) {
  atomicAdd(cell, 1);
}

// A call through a pointer makes the stack dynamic, and HIP gives such a kernel less than it asks for.
__global__ void deep_stack(unsigned* cell, void (*callee)()) {
  volatile unsigned cells[5000];
  cells[*cell] = 1;
  if (callee)
    callee();
  *cell = cells[*cell];
}

__global__ void await_flag(unsigned* flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM))
    __builtin_amdgcn_s_sleep(64);
}

// Each work-group reads what the next one wrote before the grid's barrier.
__global__ void rotate_groups(unsigned* cells) {
  cells[global_id()] = blockIdx.x;
  __ockl_grid_sync();
  unsigned next = cells[(global_id() + blockDim.x) % (gridDim.x * blockDim.x)];
  __ockl_grid_sync();
  cells[global_id()] = next;
}

// Each work-item gets the number of work-items in its wave, as a later wave wrote it to local memory.
__global__ void count_lanes(unsigned* cells) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = __builtin_popcountll(__builtin_amdgcn_read_exec());
  __syncthreads();
  cells[global_id()] = counts[(threadIdx.x + 64) % 256];
}

__global__ void greet(unsigned number) {
  printf("item %u of %s got %u\n", global_id(), "greet", number);
}

// What `assert` expands to: hiprtc lacks the macro.
__global__ void require_zero(unsigned number) {
  if (number != 0)
    __assert_fail("number == 0", __FILE__, __LINE__, __func__);
}

__global__ void trap() {
  __builtin_trap();
}

__global__ void illegal() {
  asm volatile(".long 0xffffffff");
}

#if !__HIP_NO_IMAGE_SUPPORT
// Samples halfway between each pixel and the next, in the second row.
__global__ void sample(float* results, hipTextureObject_t texture) {
  results[global_id()] = tex2D<float>(texture, global_id() + 1.0f, 1.5f);
}

#if !__GFX9__
// As `sample`, but with derivatives, and then the four pixels around the middle of the image.
__global__ void sample_and_gather(float* results, hipTextureObject_t texture) {
  results[0] = tex2DGrad<float>(texture, 2.0f, 1.5f, make_float2(0.25f, 0.0f), make_float2(0.0f, 0.25f));
  // HIP numbers the red channel 1.
  const float4 around = tex2Dgather<float4>(texture, 2.0f, 1.0f, 1);
  results[1] = around.x, results[2] = around.y, results[3] = around.z + around.w;
}
#endif

__global__ void fetch(float* results, hipTextureObject_t texture) {
  results[global_id()] = tex1Dfetch<float>(texture, global_id());
}

__global__ void negate_second_row(hipSurfaceObject_t surface) {
  float pixel;
  surf2Dread(&pixel, surface, global_id() * sizeof(float), 1);
  surf2Dwrite(-pixel, surface, global_id() * sizeof(float), 1);
}
#endif
}
