#include "firth/opencl/context.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/aligned_buffer.hpp"
#include "firth/error.hpp"
#include "opencl/build.hpp"
#include "opencl/source_text.hpp"
#include "opencl/state.hpp"

namespace firth {
namespace {

using ContextHandle = detail::Handle<_cl_context>;

cl_platform_id platform_of(const Device& device) {
  cl_device_id id = device.native();
  const auto get = opencl::required(opencl::api(id).clGetDeviceInfo, "clGetDeviceInfo");
  return *opencl::query<cl_platform_id>(get, id, CL_DEVICE_PLATFORM);
}

ContextHandle create_context(std::span<const Device> devices) {
  if (devices.empty()) throw InvalidArgument("a Context needs at least one device");
  cl_platform_id platform = platform_of(devices.front());
  std::vector<cl_device_id> ids;
  for (const Device& device : devices) {
    if (platform_of(device) != platform) {
      throw InvalidArgument(fmt::format(
          "{} and {} are on different platforms, so they cannot share a Context; make one for each",
          devices.front().name(), device.name()));
    }
    if (!device.info().available) {
      throw DeviceError(device.name() + " cannot be used; `firth doctor` says why");
    }
    ids.push_back(device.native());
  }
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  cl_int code = CL_SUCCESS;
  ContextHandle context(opencl::api(platform).clCreateContext(
      properties.data(), static_cast<cl_uint>(ids.size()), ids.data(), nullptr, nullptr, &code));
  opencl::check(code, "clCreateContext", ids.front());
  return context;
}

Queue create_queue(const detail::ContextState& state, const Device& device,
                   cl_command_queue_properties properties) {
  const ContextHandle& context = state.handle;
  cl_int code = CL_SUCCESS;
  detail::Handle queue(
      opencl::api(context.get())
          .clCreateCommandQueue(context.get(), device.native(), properties, &code));
  opencl::check(code, "clCreateCommandQueue", device.native());
  return Queue(
      std::make_shared<detail::QueueState>(device, context, std::move(queue), state.pinned));
}

std::shared_ptr<detail::ContextState> make_context_state(ContextHandle handle,
                                                         std::span<const Device> devices) {
  auto state = std::make_shared<detail::ContextState>();
  state->devices.assign(devices.begin(), devices.end());
  state->handle = std::move(handle);
  for (const Device& device : devices) state->queues.push_back(create_queue(*state, device, 0));
  return state;
}

cl_mem_flags memory_flags(Access access) {
  if (access == Access::read_only) return CL_MEM_READ_ONLY;
  return access == Access::write_only ? CL_MEM_WRITE_ONLY : CL_MEM_READ_WRITE;
}

detail::Memory create_buffer(const std::shared_ptr<const detail::ContextState>& context,
                             detail::Extent extent, cl_mem_flags flags) {
  if (extent.count == 0) return {.context = context};
  for (const Device& device : context->devices) {
    if (extent.count <= device.info().max_allocation / extent.element_size) continue;
    throw OutOfMemory(fmt::format(
        "{} elements of {} bytes do not fit in one buffer on {}, whose largest is {}; use several",
        with_commas(extent.count), extent.element_size, device.name(),
        byte_size(device.info().max_allocation)));
  }
  const std::size_t bytes = extent.count * extent.element_size;
  cl_context native = context->handle.get();
  cl_int code = CL_SUCCESS;
  detail::Handle handle(opencl::api(native).clCreateBuffer(native, flags, bytes, nullptr, &code));
  if (code != CL_SUCCESS) {
    opencl::fail(code, "clCreateBuffer of " + byte_size(bytes), context->first_device());
  }
  return {context, std::move(handle), bytes};
}

void require_same_context(std::optional<cl_context> theirs, cl_context ours, const char* what) {
  if (theirs != ours) {
    throw InvalidArgument(fmt::format("cannot adopt a {} of another context", what));
  }
}

}  // namespace

Context::Context(std::shared_ptr<const detail::ContextState> state) noexcept
    : state_(std::move(state)) {}

Context::Context(const Device& device) : Context(std::span(&device, 1)) {}

Context::Context(std::span<const Device> devices)
    : state_(make_context_state(create_context(devices), devices)) {}

Context Context::from_native(cl_context context) {
  std::vector<Device> members;
  const auto get = opencl::required(opencl::api(context).clGetContextInfo, "clGetContextInfo");
  for (cl_device_id id : opencl::query_array<cl_device_id>(get, context, CL_CONTEXT_DEVICES)) {
    members.push_back(Device::from_native(id));
  }
  if (members.empty()) throw InvalidArgument("this native context has no device");
  return Context(make_context_state(ContextHandle::share(context), members));
}

cl_context Context::native() const noexcept {
  return state_->handle.get();
}

std::span<const Device> Context::devices() const noexcept {
  return state_->devices;
}

const Queue& Context::queue(std::size_t device) const {
  if (device >= state_->queues.size()) {
    throw InvalidArgument(
        fmt::format("there is no device {} in a context of {}", device, state_->queues.size()));
  }
  return state_->queues[device];
}

Queue Context::make_queue(const QueueOptions& options) const {
  return create_queue(*state_, queue(options.device).device(),
                      options.timing ? CL_QUEUE_PROFILING_ENABLE : 0);
}

detail::Memory Context::allocate_bytes(detail::Extent extent, Access access) const {
  return create_buffer(state_, extent, memory_flags(access));
}

std::shared_ptr<void> Context::pin_bytes(detail::Extent extent) const {
  const detail::Memory memory =
      create_buffer(state_, extent, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR);
  require_memory(memory.bytes, "pinned memory");
  return state_->pinned->track(queue().map_bytes(memory, extent, Access::read_write), memory.bytes);
}

Program Context::build(std::string_view source, const BuildOptions& options) const {
  return opencl::build_program(state_, opencl::expand_text(source, options.include_folders),
                               options);
}

Program Context::build(const EmbeddedSource& source, const BuildOptions& options) const {
  return opencl::build_program(state_, opencl::expand_embedded(source, options.include_folders),
                               options);
}

Program Context::build_file(const std::filesystem::path& path, const BuildOptions& options) const {
  return opencl::build_program(state_, opencl::expand_file(path, options.include_folders), options);
}

RawBuffer Context::adopt(cl_mem buffer) const {
  const auto get = opencl::required(opencl::api(buffer).clGetMemObjectInfo, "clGetMemObjectInfo");
  require_same_context(opencl::query<cl_context>(get, buffer, CL_MEM_CONTEXT), native(), "buffer");
  return RawBuffer(
      {state_, detail::Handle<_cl_mem>::share(buffer),
       *opencl::query<std::size_t>(get, buffer, CL_MEM_SIZE),
       opencl::query<cl_mem>(get, buffer, CL_MEM_ASSOCIATED_MEMOBJECT).value_or(nullptr),
       opencl::query<std::size_t>(get, buffer, CL_MEM_OFFSET).value_or(0)});
}

Program Context::adopt(cl_program program) const {
  const auto get = opencl::required(opencl::api(program).clGetProgramInfo, "clGetProgramInfo");
  require_same_context(opencl::query<cl_context>(get, program, CL_PROGRAM_CONTEXT), native(),
                       "program");
  return opencl::adopt_program(state_, program);
}

Kernel Context::adopt(cl_kernel kernel) const {
  const auto get = opencl::required(opencl::api(kernel).clGetKernelInfo, "clGetKernelInfo");
  require_same_context(opencl::query<cl_context>(get, kernel, CL_KERNEL_CONTEXT), native(),
                       "kernel");
  return opencl::make_kernel(state_, detail::Handle<_cl_kernel>::share(kernel),
                             opencl::read_signature(kernel));
}

}  // namespace firth
