// A whole HIP program. conda-forge's HIP has no headers, so it declares what it uses.
#include <cstdio>

struct dim3 {
  unsigned x, y = 1, z = 1;
  dim3(unsigned x) : x(x) {}
};

extern "C" {
int __hipPushCallConfiguration(dim3 groups, dim3 items, size_t local_bytes = 0, void* stream = nullptr);
int hipLaunchKernel(const void* kernel, dim3 groups, dim3 items, void** arguments, size_t local_bytes,
                    void* stream);
int hipMallocManaged(int** memory, size_t size, unsigned flags = 1);
int hipDeviceSynchronize();
}

__attribute__((device)) int factor = 9;

__attribute__((global)) void multiples(int* cells) {
  cells[__builtin_amdgcn_workitem_id_x()] = factor * __builtin_amdgcn_workitem_id_x();
}

int main() {
  int* cells;
  hipMallocManaged(&cells, 100 * sizeof(int));
  multiples<<<1, 100>>>(cells);
  const int status = hipDeviceSynchronize();
  std::printf("%d %d %d\n", status, cells[99], cells[33]);
}
