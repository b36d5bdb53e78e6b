#include "firth/opencl/handle.hpp"

#include <utility>

#include "opencl/api.hpp"

namespace firth::detail {
namespace {

using opencl::Api;

// Each kind of object's functions to retain and to release it.
constexpr auto counters(cl_command_queue /*kind*/) {
  return std::pair(&Api::clRetainCommandQueue, &Api::clReleaseCommandQueue);
}
constexpr auto counters(cl_context /*kind*/) {
  return std::pair(&Api::clRetainContext, &Api::clReleaseContext);
}
constexpr auto counters(cl_device_id /*kind*/) {
  return std::pair(&Api::clRetainDevice, &Api::clReleaseDevice);
}
constexpr auto counters(cl_event /*kind*/) {
  return std::pair(&Api::clRetainEvent, &Api::clReleaseEvent);
}
constexpr auto counters(cl_kernel /*kind*/) {
  return std::pair(&Api::clRetainKernel, &Api::clReleaseKernel);
}
constexpr auto counters(cl_mem /*kind*/) {
  return std::pair(&Api::clRetainMemObject, &Api::clReleaseMemObject);
}
constexpr auto counters(cl_program /*kind*/) {
  return std::pair(&Api::clRetainProgram, &Api::clReleaseProgram);
}

}  // namespace

// A forked child leaves its parent's objects alone: even a release can wait on a lost lock.
// During exit, the driver may have destroyed what a release would use.

template <class Object>
void retain(Object* object) noexcept {
  if (!os::was_forked()) (opencl::table_of(object).*counters(object).first)(object);
}

template <class Object>
void release(Object* object) noexcept {
  if (os::was_forked() || opencl::is_exiting()) return;
  (opencl::table_of(object).*counters(object).second)(object);
}

template void retain(cl_command_queue) noexcept;
template void retain(cl_context) noexcept;
template void retain(cl_device_id) noexcept;
template void retain(cl_event) noexcept;
template void retain(cl_kernel) noexcept;
template void retain(cl_mem) noexcept;
template void retain(cl_program) noexcept;

template void release(cl_command_queue) noexcept;
template void release(cl_context) noexcept;
template void release(cl_device_id) noexcept;
template void release(cl_event) noexcept;
template void release(cl_kernel) noexcept;
template void release(cl_mem) noexcept;
template void release(cl_program) noexcept;

}  // namespace firth::detail
