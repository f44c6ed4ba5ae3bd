// The few calls of HIP and hiprtc that the example makes. conda-forge's HIP has no headers; with a full ROCm,
// include <hip/hip_runtime_api.h> and <hip/hiprtc.h> instead.
#pragma once

#include <cstddef>

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipModule_t = struct ihipModule_t*;
using hipFunction_t = struct ihipModuleSymbol_t*;
using hiprtcProgram = struct _hiprtcProgram*;

constexpr unsigned hipStreamNonBlocking = 1;

extern "C" {
int hipSetDevice(int device);
int hipMalloc(void** memory, std::size_t bytes);
int hipFree(void* memory);
int hipMemsetD32Async(void* memory, int value, std::size_t count, hipStream_t stream);
int hipMemcpyDtoHAsync(void* to, void* from, std::size_t bytes, hipStream_t stream);
int hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
int hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
int hipStreamDestroy(hipStream_t stream);
int hipEventCreate(hipEvent_t* event);
int hipEventRecord(hipEvent_t event, hipStream_t stream);
int hipEventDestroy(hipEvent_t event);
int hipModuleLoadData(hipModule_t* module, const void* image);
int hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name);
int hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                          hipStream_t stream, void** arguments, void** extra);

int hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* name, int header_count,
                        const char** headers, const char** header_names);
int hiprtcCompileProgram(hiprtcProgram program, int option_count, const char** options);
int hiprtcGetCodeSize(hiprtcProgram program, std::size_t* bytes);
int hiprtcGetCode(hiprtcProgram program, char* code);
int hiprtcDestroyProgram(hiprtcProgram* program);
}
