// What the public classes point to. Members are destroyed last to first, and some drivers need a
// device to outlive its context, and a context its queues.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "firth/opencl/device.hpp"
#include "firth/opencl/event.hpp"
#include "firth/opencl/queue.hpp"
#include "opencl/api.hpp"
#include "opencl/pinned.hpp"

namespace firth::detail {

struct DeviceState {
  DeviceInfo info;
  cl_device_id id = nullptr;
  Handle<_cl_device_id> reference;  ///< Only sub-devices are counted.
};

struct QueueState {
  QueueState(Device on, Handle<_cl_context> in, Handle<_cl_command_queue> queue,
             std::shared_ptr<opencl::PinnedMemory> memory);
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  ~QueueState();

  [[nodiscard]] static const QueueState& of(const Queue& queue) { return queue.state(); }

  Device device;
  Handle<_cl_context> context;
  Handle<_cl_command_queue> handle;
  std::shared_ptr<opencl::PinnedMemory> pinned;  ///< The context's.
};

struct ContextState {
  std::vector<Device> devices;
  Handle<_cl_context> handle;
  std::vector<Queue> queues;  ///< One for each device.
  std::shared_ptr<opencl::PinnedMemory> pinned = std::make_shared<opencl::PinnedMemory>();

  /// The device to name in an error.
  [[nodiscard]] cl_device_id first_device() const noexcept { return devices.front().native(); }
};

}  // namespace firth::detail

namespace firth::opencl {

/// A wait list as the C interface takes it.
struct NativeWaitList {
  cl_uint count = 0;
  const cl_event* events = nullptr;
};

/// Readies `after` for a command on `queue`. OpenCL lets a command wait for ever on an event whose
/// own queue was never flushed, so this flushes those queues.
[[nodiscard]] NativeWaitList prepare_wait_list(const WaitList& after, cl_command_queue queue);

/// Throws InvalidArgument, naming `action`, unless `extent` lies within `memory`.
void require_within(const detail::Memory& memory, detail::Extent extent, const char* action);

}  // namespace firth::opencl
