// Usage: additions CASE
// What the loaders of 2026 add, through the loader of 2026.2, which has all of it.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <unified-runtime/ur_api.h>
#include <vector>

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define CALL(call) REQUIRE((call) == UR_RESULT_SUCCESS)

using namespace std::chrono_literals;

void require(bool holds, const char* condition, int line) {
  if (!holds) {
    std::fprintf(stderr, "line %d: %s\n", line, condition);
    std::_Exit(1);
  }
}

ur_device_handle_t device;
ur_context_handle_t context;
std::string own_path;

void open_gpu() {
  ur_adapter_handle_t adapter;
  ur_platform_handle_t platform;
  CALL(urLoaderInit(0, nullptr));
  CALL(urAdapterGet(1, &adapter, nullptr));
  CALL(urPlatformGet(adapter, 1, &platform, nullptr));
  CALL(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 1, &device, nullptr));
  CALL(urContextCreate(1, &device, nullptr, &context));
}

bool advertises(ur_device_info_t feature) {
  ur_bool_t supported = false;
  CALL(urDeviceGetInfo(device, feature, sizeof supported, &supported, nullptr));
  return supported;
}

ur_queue_handle_t in_order_queue() {
  ur_queue_handle_t queue;
  CALL(urQueueCreate(context, device, nullptr, &queue));
  return queue;
}

int* device_cell() {
  void* cell;
  CALL(urUSMDeviceAlloc(context, device, nullptr, nullptr, sizeof(int), &cell));
  return static_cast<int*>(cell);
}

int* host_cell(int value) {
  void* cell;
  CALL(urUSMHostAlloc(context, nullptr, nullptr, sizeof(int), &cell));
  return &(*static_cast<int*>(cell) = value);
}

void fill(ur_queue_handle_t queue, int* cell, int value) {
  CALL(urEnqueueUSMFill(queue, cell, sizeof value, &value, sizeof value, 0, nullptr, nullptr));
}

void copy(ur_queue_handle_t queue, int* to, const int* from, std::vector<ur_event_handle_t> after = {},
          ur_event_handle_t* event = nullptr) {
  CALL(urEnqueueUSMMemcpy(queue, false, to, from, sizeof(int), after.size(), after.data(), event));
}

int read(ur_queue_handle_t queue, const int* cell) {
  int value;
  CALL(urEnqueueUSMMemcpy(queue, true, &value, cell, sizeof value, 0, nullptr, nullptr));
  return value;
}

bool is_complete(ur_event_handle_t event) {
  ur_event_status_t status;
  CALL(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  return status == UR_EVENT_STATUS_COMPLETE;
}

// Gives work that wrongly does not wait the time to show it.
bool stays_pending(ur_event_handle_t event) {
  const bool at_first = !is_complete(event);
  std::this_thread::sleep_for(100ms);
  return at_first && !is_complete(event);
}

// Holds a queue back, by a host task, until it is opened.
struct Gate {
  std::atomic<bool> open = false;

  explicit Gate(ur_queue_handle_t queue) {
    const auto hold = [](void* open) { static_cast<std::atomic<bool>*>(open)->wait(false); };
    CALL(urEnqueueHostTaskExp(queue, hold, &open, nullptr, 0, nullptr, nullptr));
  }

  void release() {
    open = true;
    open.notify_all();
  }
};

void host_task() {
  REQUIRE(advertises(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP));
  const ur_queue_handle_t producer = in_order_queue(), consumer = in_order_queue();
  int *input = device_cell(), *shared = host_cell(0), *output = device_cell();
  ur_event_handle_t produced, task;
  fill(producer, input, 21);
  Gate gate(producer);
  copy(producer, shared, input, {}, &produced);
  const auto twice = [](void* cell) { *static_cast<int*>(cell) *= 2; };
  CALL(urEnqueueHostTaskExp(consumer, twice, shared, nullptr, 1, &produced, &task));
  copy(consumer, output, shared);
  REQUIRE(stays_pending(task));
  gate.release();
  REQUIRE(read(consumer, output) == 42);
  REQUIRE(is_complete(task));
}

void reusable_event() {
  REQUIRE(advertises(UR_DEVICE_INFO_REUSABLE_EVENTS_SUPPORT_EXP));
  const ur_queue_handle_t producer = in_order_queue(), consumer = in_order_queue();
  const ur_exp_event_desc_t description{UR_STRUCTURE_TYPE_EXP_EVENT_DESC, nullptr, 0};
  ur_event_handle_t event, consumed;
  CALL(urEventCreateExp(context, device, &description, &event));
  const auto record = [&] {
    ur_event_handle_t same = event;
    CALL(urEnqueueEventsWaitWithBarrierExt(producer, nullptr, 0, nullptr, &same));
    REQUIRE(same == event);
  };
  int *cell = device_cell(), *seen = host_cell(0);

  Gate first(producer);
  fill(producer, cell, 1);
  record();
  copy(consumer, seen, cell, {event}, &consumed);
  Gate second(producer);
  fill(producer, cell, 2);
  record();

  REQUIRE(stays_pending(consumed));
  first.release();
  CALL(urEventWait(1, &consumed)); // This would hang if the earlier wait had moved with the event.
  REQUIRE(*seen == 1 && stays_pending(event));
  second.release();
  CALL(urEventWait(1, &event));
  REQUIRE(read(consumer, cell) == 2);
  CALL(urEventRelease(event));
}

void graph_capture() {
  REQUIRE(advertises(UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP));
  const ur_queue_handle_t queue = in_order_queue();
  int *input = device_cell(), *output = device_cell();
  const auto is_capturing = [&] {
    bool capturing;
    CALL(urQueueIsGraphCaptureEnabledExp(queue, &capturing));
    return capturing;
  };
  fill(queue, input, 1);
  fill(queue, output, 0);

  ur_exp_graph_handle_t graph, during;
  REQUIRE(urQueueGetGraphExp(queue, &during) == UR_RESULT_ERROR_INVALID_OPERATION);
  CALL(urQueueBeginGraphCaptureExp(queue));
  REQUIRE(is_capturing());
  copy(queue, output, input);
  fill(queue, input, 7);
  CALL(urQueueGetGraphExp(queue, &during));
  CALL(urQueueEndGraphCaptureExp(queue, &graph));
  REQUIRE(!is_capturing() && graph == during && read(queue, output) == 0 && read(queue, input) == 1);

  bool empty = true;
  std::atomic<int> destructions = 0;
  ur_exp_executable_graph_handle_t executable;
  const auto count = [](void* counter) { ++*static_cast<std::atomic<int>*>(counter); };
  CALL(urGraphIsEmptyExp(graph, &empty));
  CALL(urGraphSetDestructionCallbackExp(graph, count, &destructions));
  CALL(urGraphInstantiateGraphExp(graph, &executable));
  for (const int expected : {1, 7}) {
    CALL(urEnqueueGraphExp(queue, executable, 0, nullptr, nullptr));
    REQUIRE(read(queue, output) == expected);
  }
  REQUIRE(!empty && destructions == 0);
  CALL(urGraphExecutableGraphDestroyExp(executable));
  CALL(urGraphDestroyExp(graph));
  REQUIRE(destructions == 1);
}

void graph_of_two_queues() {
  const ur_queue_handle_t origin = in_order_queue(), branch = in_order_queue();
  int *first = device_cell(), *second = device_cell(), *seen = host_cell(0), value;
  ur_event_handle_t fork, join;
  ur_exp_graph_handle_t graph;
  bool capturing;
  CALL(urGraphCreateExp(context, &graph));
  CALL(urQueueBeginCaptureIntoGraphExp(origin, graph));
  fill(origin, first, 9);
  CALL(urEnqueueEventsWaitWithBarrier(origin, 0, nullptr, &fork));
  copy(branch, second, first, {fork}, &join);
  CALL(urQueueIsGraphCaptureEnabledExp(branch, &capturing));
  REQUIRE(capturing && urEventWait(1, &join) == UR_RESULT_ERROR_GRAPH_INTERNAL_EVENT);
  REQUIRE(urEnqueueUSMMemcpy(branch, true, &value, second, sizeof value, 0, nullptr, nullptr) ==
          UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED);
  copy(origin, seen, second, {join});
  const auto twice = [](void* cell) { *static_cast<int*>(cell) *= 2; };
  CALL(urEnqueueHostTaskExp(origin, twice, seen, nullptr, 0, nullptr, nullptr));
  CALL(urQueueEndGraphCaptureExp(origin, &graph));
  CALL(urQueueIsGraphCaptureEnabledExp(branch, &capturing));
  REQUIRE(!capturing && urQueueBeginCaptureIntoGraphExp(origin, graph) == UR_RESULT_ERROR_INVALID_ARGUMENT);
  REQUIRE(urEnqueueEventsWait(branch, 1, &join, nullptr) == UR_RESULT_ERROR_GRAPH_INTERNAL_EVENT);
  CALL(urGraphDumpContentsExp(graph, "/dev/stdout"));

  ur_exp_executable_graph_handle_t executable;
  CALL(urGraphInstantiateGraphExp(graph, &executable));
  REQUIRE(*seen == 0);
  CALL(urEnqueueGraphExp(branch, executable, 0, nullptr, nullptr));
  CALL(urQueueFinish(branch));
  REQUIRE(*seen == 18);
}

void ipc_memory() {
  REQUIRE(advertises(UR_DEVICE_INFO_IPC_MEMORY_SUPPORT_EXP));
  const ur_queue_handle_t queue = in_order_queue();
  int* cell = device_cell();
  fill(queue, cell, 41);
  CALL(urQueueFinish(queue));
  void *handle, *opened;
  std::size_t bytes;
  CALL(urIPCGetMemHandleExp(context, cell, &handle, &bytes));
  REQUIRE(urIPCOpenMemHandleExp(context, device, handle, bytes - 1, &opened) ==
          UR_RESULT_ERROR_INVALID_VALUE);

  setenv("PEER", own_path.c_str(), true);
  std::FILE* peer = popen("\"$PEER\" ipc_peer", "w");
  std::fwrite(handle, 1, bytes, peer);
  REQUIRE(pclose(peer) == 0);
  REQUIRE(read(queue, cell) == 42);
  CALL(urIPCPutMemHandleExp(context, handle));
}

// The other process: adds one to the cell whose handle is its standard input.
void ipc_peer() {
  char handle[4096];
  const std::size_t bytes = std::fread(handle, 1, sizeof handle, stdin);
  const ur_queue_handle_t queue = in_order_queue();
  void* opened;
  CALL(urIPCOpenMemHandleExp(context, device, handle, bytes, &opened));
  int* cell = static_cast<int*>(opened);
  fill(queue, cell, read(queue, cell) + 1);
  CALL(urQueueFinish(queue));
  CALL(urIPCCloseMemHandleExp(context, opened));
}

void host_registration() {
  REQUIRE(advertises(UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP));
  constexpr std::size_t page = 4096;
  const ur_queue_handle_t queue = in_order_queue();
  int *cell = device_cell(), *own = static_cast<int*>(std::aligned_alloc(page, page));
  REQUIRE(urUSMHostAllocRegisterExp(context, own, 0, nullptr) == UR_RESULT_ERROR_INVALID_VALUE);
  CALL(urUSMHostAllocRegisterExp(context, own, page, nullptr));

  // A copy into unregistered memory would not return before the gate opens.
  fill(queue, cell, 5);
  Gate gate(queue);
  copy(queue, own + 1, cell);
  gate.release();
  CALL(urQueueFinish(queue));
  REQUIRE(own[1] == 5);
  CALL(urUSMHostAllocUnregisterExp(context, own));
  REQUIRE(urUSMHostAllocUnregisterExp(context, own) == UR_RESULT_ERROR_INVALID_VALUE);
}

void device_wait() {
  REQUIRE(advertises(UR_DEVICE_INFO_DEVICE_WAIT_SUPPORT_EXP));
  const ur_queue_handle_t queue = in_order_queue();
  int *cell = device_cell(), *seen = host_cell(0);
  fill(queue, cell, 3);
  Gate gate(queue);
  copy(queue, seen, cell);
  const std::jthread opener([&] {
    std::this_thread::sleep_for(100ms);
    gate.release();
  });
  CALL(urDeviceWaitExp(device));
  REQUIRE(*seen == 3);
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases{
      {"host_task", host_task},         {"reusable_event", reusable_event},
      {"graph_capture", graph_capture}, {"ipc_memory", ipc_memory},
      {"ipc_peer", ipc_peer},           {"host_registration", host_registration},
      {"device_wait", device_wait},     {"graph_of_two_queues", graph_of_two_queues}};
  REQUIRE(argc == 2 && cases.contains(argv[1]));
  own_path = argv[0];
  open_gpu();
  cases.at(argv[1])();
}
