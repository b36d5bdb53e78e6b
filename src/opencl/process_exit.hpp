// Keeps a driver from working while exit() takes it apart.
//
// A driver's static objects, its compiler's above all, are destroyed during exit(), whatever its
// own threads or ours are doing. So just before that, other threads are stopped at their next call
// into a driver, those that are inside one return, and every queue runs empty.
#pragma once

struct _cl_command_queue;

namespace firth::opencl {

/// Lives while this thread is inside a driver. They may be nested.
class DriverCall {
 public:
  DriverCall() noexcept;
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall();
};

/// To be called before a driver is loaded.
void watch_for_exit();

/// Whether the drivers may have begun to destroy their objects.
[[nodiscard]] bool is_exiting() noexcept;

void finish_at_exit(_cl_command_queue* queue);
void forget_at_exit(_cl_command_queue* queue) noexcept;

}  // namespace firth::opencl
