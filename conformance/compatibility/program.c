// A program written against urhip 0.1.0. It must keep working as it is, so never change it to suit the
// adapter.
//
// It declares the prefetch extension as 0.1.0's header did, and also includes today's header, which must
// agree.
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ur/hip_prefetch.h>
#include <ur_api.h>

uint32_t urhipDeviceGetMaxPrefetchRegions(int32_t device, uint32_t* count);
uint32_t urhipSetNextLaunchPrefetch(uint32_t count, const struct urhip_prefetch_region_t* regions,
                                    uint32_t temporal);
_Static_assert(URHIP_PREFETCH_TEMPORAL_REGULAR == 0 && URHIP_PREFETCH_TEMPORAL_HIGH == 1, "the hints");
_Static_assert(offsetof(urhip_prefetch_region_t, address) == 0 &&
                   offsetof(urhip_prefetch_region_t, width) == 8 &&
                   offsetof(urhip_prefetch_region_t, height) == 16 &&
                   offsetof(urhip_prefetch_region_t, stride) == 24 && sizeof(urhip_prefetch_region_t) == 32,
               "a region");

#define EXPECT(condition)                                                                                    \
  if (!(condition))                                                                                          \
  return fprintf(stderr, "line %d: %s\n", __LINE__, #condition), 1
#define OK(call) EXPECT((call) == UR_RESULT_SUCCESS)

// The argument is a device image with the kernel multiply_add(cell, factor, term).
int main(int count, char** arguments) {
  static uint8_t image[1 << 22];
  FILE* file = count > 1 ? fopen(arguments[1], "rb") : NULL;
  EXPECT(file);
  size_t size = fread(image, 1, sizeof image, file);
  const uint8_t* images = image;

  ur_adapter_handle_t adapter;
  ur_platform_handle_t platform;
  ur_device_handle_t gpus[2];
  ur_context_handle_t context;
  char name[64];
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(1, &adapter, NULL));
  OK(urPlatformGet(adapter, 1, &platform, NULL));
  OK(urPlatformGetInfo(platform, UR_PLATFORM_INFO_NAME, sizeof name, name, NULL));
  EXPECT(strcmp(name, "AMD HIP BACKEND") == 0);
  OK(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 2, gpus, NULL));
  OK(urContextCreate(2, gpus, NULL, &context));

  ur_program_handle_t program;
  ur_kernel_handle_t kernel;
  ur_queue_handle_t queues[2];
  ur_mem_handle_t buffer;
  uint32_t value = 4, factor = 10, term = 2;
  OK(urProgramCreateWithBinary(context, 1, gpus, &size, &images, NULL, &program));
  OK(urProgramBuild(context, program, NULL));
  OK(urKernelCreate(program, "__sycl_kernel_multiply_add", &kernel));
  for (int gpu = 0; gpu < 2; ++gpu)
    OK(urQueueCreate(context, gpus[gpu], NULL, &queues[gpu]));
  OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, sizeof value, NULL, &buffer));
  OK(urKernelSetArgMemObj(kernel, 0, NULL, buffer));
  OK(urKernelSetArgValue(kernel, 1, sizeof factor, NULL, &factor));
  OK(urKernelSetArgValue(kernel, 2, sizeof term, NULL, &term));

  void* memory;
  uint32_t regions = 1;
  const size_t one = 1;
  OK(urUSMDeviceAlloc(context, gpus[0], NULL, NULL, 4096, &memory));
  const urhip_prefetch_region_t region = {memory, 256, 1, 256};
  OK(URHIP_FIND(urhipDeviceGetMaxPrefetchRegions)(0, &regions));
  EXPECT(regions == 0);
  OK(URHIP_FIND(urhipSetNextLaunchPrefetch)(1, &region, URHIP_PREFETCH_TEMPORAL_HIGH));
  EXPECT(urEnqueueKernelLaunch(queues[0], kernel, 1, NULL, &one, &one, 0, NULL, 0, NULL, NULL) ==
         UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
  EXPECT(urEnqueueUSMMemcpy(queues[0], 0, memory, &value, 0, 0, NULL, NULL) == UR_RESULT_ERROR_INVALID_SIZE);

  ur_event_handle_t written, launched;
  OK(urEnqueueMemBufferWrite(queues[1], buffer, 0, 0, sizeof value, &value, 0, NULL, &written));
  OK(urEnqueueKernelLaunch(queues[0], kernel, 1, NULL, &one, &one, 0, NULL, 1, &written, &launched));
  OK(urEnqueueMemBufferRead(queues[1], buffer, 1, 0, sizeof value, &value, 1, &launched, NULL));
  OK(urUSMFree(context, memory));
  printf("%u\n", value);
  return 0;
}
