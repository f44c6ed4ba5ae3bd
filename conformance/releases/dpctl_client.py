"""Lists the HIP GPUs through dpctl, and sends bytes through two allocations on the first."""

import dpctl
import dpctl.memory

gpus = [device for device in dpctl.get_devices() if device.backend == dpctl.backend_type.hip]
for gpu in gpus:
    print("device", gpu.filter_string)

queue = dpctl.SyclQueue(gpus[0])
message = b"there and back again"
first, second = (dpctl.memory.MemoryUSMDevice(len(message), queue=queue) for _ in range(2))
first.copy_from_host(message)
second.copy_from_device(first)
queue.submit_barrier().wait()
print("received", bytes(second.copy_to_host()).decode())
