// The twins of the kernels in pairs.cpp. Their reductions and scans use shuffles, and know the work-group's
// size.

#define KERNEL(name) extern "C" __global__ void name(const float* a, const float* b, float* out, int n)

constexpr int SIZE = 128 * 128, GROUP = 256, TILE = 16;
#ifdef __GFX9__
constexpr int WAVE = 64;
#else
constexpr int WAVE = 32;
#endif

static __device__ unsigned global_id() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ float add(float x, float y) {
  return x + y;
}

template <typename Combine>
static __device__ float reduce_wave(float x, Combine combine) {
  for (int distance = WAVE / 2; distance > 0; distance /= 2)
    x = combine(x, __shfl_xor(x, distance));
  return x;
}

template <typename Combine>
static __device__ void store_wave_totals(float x, float* totals, Combine combine) {
  x = reduce_wave(x, combine);
  if (threadIdx.x % WAVE == 0)
    totals[threadIdx.x / WAVE] = x;
  __syncthreads();
}

template <typename Combine>
static __device__ float combine_totals(const float* totals, Combine combine) {
  float total = totals[0];
  for (int wave = 1; wave < GROUP / WAVE; ++wave)
    total = combine(total, totals[wave]);
  return total;
}

template <typename T>
static __device__ T scan_group(T x) {
  __shared__ T totals[GROUP / WAVE];
  const unsigned lane = threadIdx.x % WAVE, own_wave = threadIdx.x / WAVE;
  for (unsigned distance = 1; distance < WAVE; distance *= 2) {
    const T earlier = __shfl_up(x, distance);
    if (lane >= distance)
      x += earlier;
  }
  if (lane == WAVE - 1)
    totals[own_wave] = x;
  __syncthreads();
  for (unsigned wave = 0; wave < GROUP / WAVE - 1; ++wave) {
    const T total = totals[wave];
    x += wave < own_wave ? total : 0;
  }
  return x;
}

KERNEL(triad) {
  const unsigned i = global_id();
  out[i] = a[i] + 0.4f * b[i];
}

KERNEL(reduce) {
  __shared__ float totals[GROUP / WAVE];
  store_wave_totals(a[global_id()], totals, add);
  if (threadIdx.x == 0)
    out[blockIdx.x] = combine_totals(totals, add);
}

KERNEL(row_sums) {
  const unsigned i = global_id(), row = i / WAVE % 16;
  float sum = 0;
  for (unsigned column = i % WAVE; column < 8 * n; column += WAVE)
    sum += a[row * 8 * n + column] * b[column];
  sum = reduce_wave(sum, add);
  if (i % WAVE == 0)
    out[i / WAVE] = sum;
}

KERNEL(softmax) {
  __shared__ float maxima[GROUP / WAVE], sums[GROUP / WAVE];
  const auto larger = [](float x, float y) { return fmaxf(x, y); };
  const unsigned i = global_id();
  const float x = a[i];
  store_wave_totals(x, maxima, larger);
  const float power = expf(x - combine_totals(maxima, larger));
  store_wave_totals(power, sums, add);
  out[i] = power / combine_totals(sums, add);
}

KERNEL(scan) {
  const unsigned i = global_id();
  out[i] = scan_group(a[i]);
}

KERNEL(compact) {
  const float x = a[global_id()];
  const unsigned count = scan_group(unsigned(x > 1.5f));
  if (x > 1.5f)
    out[blockIdx.x * GROUP + count - 1] = x;
}

KERNEL(histogram) {
  __shared__ unsigned bins[GROUP];
  const unsigned own = threadIdx.x, step = gridDim.x * blockDim.x;
  bins[own] = 0;
  __syncthreads();
  for (unsigned i = global_id(); i < n * n; i += step)
    atomicAdd(&bins[unsigned(a[i] * 64)], 1);
  __syncthreads();
  atomicAdd(reinterpret_cast<unsigned*>(out) + own, bins[own]);
}

KERNEL(transpose) {
  __shared__ float tile[TILE][TILE + 1];
  const unsigned x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  tile[y][x] = a[(top + y) * n + left + x];
  __syncthreads();
  out[(left + y) * n + top + x] = tile[x][y];
}

KERNEL(sort) {
  __shared__ float keys[2 * GROUP];
  const unsigned own = threadIdx.x, first = blockIdx.x * 2 * GROUP + own;
  keys[own] = a[first];
  keys[own + GROUP] = a[first + GROUP];
  for (unsigned run = 2; run <= 4 * n; run *= 2)
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      const unsigned low = 2 * own - (own & (gap - 1));
      const float x = keys[low], y = keys[low + gap];
      if ((x > y) == ((low & run) == 0))
        keys[low] = y, keys[low + gap] = x;
    }
  __syncthreads();
  out[first] = keys[own];
  out[first + GROUP] = keys[own + GROUP];
}

KERNEL(stencil) {
  const int x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
    out[i] = 0.6f * a[i] + 0.1f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

KERNEL(n_body) {
  const auto* bodies = reinterpret_cast<const float4*>(a);
  const float4 own = bodies[global_id()];
  float x = 0, y = 0, z = 0;
  for (int other = 0; other < 4 * n; ++other) {
    const float4 body = bodies[other];
    const float dx = body.x - own.x, dy = body.y - own.y, dz = body.z - own.z;
    const float near = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = body.w * near * near * near;
    x += dx * pull, y += dy * pull, z += dz * pull;
  }
  out[global_id()] = x * x + y * y + z * z;
}

static __device__ float multiply_in_tiles(const float* a, const float* b, int n, float* left, float* right,
                                          int width) {
  const int x = threadIdx.x, y = threadIdx.y, column = global_id(), row = blockIdx.y * blockDim.y + y;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    left[y * width + x] = a[row * n + start + x];
    right[y * width + x] = b[(start + y) * n + column];
    __syncthreads();
    for (int step = 0; step < TILE; ++step)
      sum += left[y * width + step] * right[step * width + x];
    __syncthreads();
  }
  return sum;
}

KERNEL(product) {
  __shared__ float left[TILE * TILE], right[TILE * TILE];
  out[(blockIdx.y * blockDim.y + threadIdx.y) * n + global_id()] =
      multiply_in_tiles(a, b, n, left, right, TILE);
}

KERNEL(product_with_accessors) {
  extern __shared__ float tiles[];
  const float sum = multiply_in_tiles(a, b, n, tiles, tiles + blockDim.x * blockDim.y, blockDim.x);
  out[(blockIdx.y * blockDim.y + threadIdx.y) * n + global_id()] = sum;
}

// MFMA gives a lane four of a line's sixteen factors, and four rows together. WMMA gives it all, and every
// second row.
constexpr bool IS_MFMA = WAVE == 64;
using Factors = _Float16 __attribute__((ext_vector_type(IS_MFMA ? 4 : 16)));
using Sums = float __attribute__((ext_vector_type(256 / WAVE)));

static __device__ Sums multiply_add(Factors a, Factors b, Sums sums) {
#ifdef __GFX9__
  return __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, 0, 0, 0);
#else
  return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sums);
#endif
}

KERNEL(half_product) {
  const unsigned block = global_id() / WAVE % 16, top = block / 4 * 32, left = block % 4 * 32, stride = n;
  const unsigned line = threadIdx.x % 16, part = threadIdx.x % WAVE / 16;
  const auto *rows = reinterpret_cast<const _Float16*>(out + SIZE) + (IS_MFMA ? 4 * part : 0),
             *columns = rows + SIZE;
  Sums sums[2][2] = {};
  for (unsigned k = 0; k < stride; k += 16) {
    Factors as[2], bs[2];
    for (int i = 0; i < 2; ++i) {
      as[i] = *reinterpret_cast<const Factors*>(rows + (top + 16 * i + line) * stride + k);
      bs[i] = *reinterpret_cast<const Factors*>(columns + (left + 16 * i + line) * stride + k);
    }
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j)
        sums[i][j] = multiply_add(as[i], bs[j], sums[i][j]);
  }
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j)
      for (int position = 0; position < 256 / WAVE; ++position) {
        const unsigned row = top + 16 * i + (IS_MFMA ? 4 * part + position : part + 2 * position);
        (out + row * stride + left + line)[16 * j] = sums[i][j][position];
      }
}
