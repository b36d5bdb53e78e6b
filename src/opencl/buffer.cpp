#include "firth/opencl/buffer.hpp"

#include <fmt/core.h>

#include "firth/error.hpp"
#include "opencl/state.hpp"

namespace firth {

void opencl::require_within(const detail::Memory& memory, detail::Extent extent,
                            const char* action) {
  const std::size_t size = memory.handle.get() == nullptr ? 0 : memory.bytes / extent.element_size;
  if (extent.first <= size && extent.count <= size - extent.first) return;
  throw InvalidArgument(fmt::format("cannot {} {} elements from position {} of a buffer of {}",
                                    action, with_commas(extent.count), with_commas(extent.first),
                                    with_commas(size)));
}

namespace detail {

Memory Memory::slice(Extent extent) const {
  opencl::require_within(*this, extent, "slice");
  if (extent.count == 0) return {.context = context};

  cl_buffer_region region{extent.first * extent.element_size, extent.count * extent.element_size};
  for (const Device& device : context->devices) {
    if (region.origin % device.info().slice_alignment == 0) continue;
    throw InvalidArgument(
        fmt::format("a slice on {} must start at a multiple of {} bytes, not at byte {}",
                    device.name(), device.info().slice_alignment, with_commas(region.origin)));
  }

  // OpenCL has no slices of slices, so go back to the whole buffer.
  region.origin += origin;
  cl_int code = CL_SUCCESS;
  Handle part(opencl::api(whole()).clCreateSubBuffer(whole(), 0, CL_BUFFER_CREATE_TYPE_REGION,
                                                     &region, &code));
  opencl::check(code, "clCreateSubBuffer", context->first_device());
  return {context, std::move(part), region.size, whole(), region.origin};
}

// A default Buffer has no context, and so no queue; only the empty range lies within it.

void Memory::write(Extent extent, const void* from) const {
  opencl::require_within(*this, extent, "write");
  if (context)
    context->queues.front().write_bytes(*this, extent, from, {}, Queue::Return::when_done);
}

void Memory::read(Extent extent, void* to) const {
  opencl::require_within(*this, extent, "read");
  if (context) context->queues.front().read_bytes(*this, extent, to, {}, Queue::Return::when_done);
}

void Memory::fill(Extent extent, const void* value) const {
  if (context) context->queues.front().fill_bytes(*this, extent, value, {}).wait();
}

}  // namespace detail
}  // namespace firth
