#include "firth/opencl/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "firth/error.hpp"
#include "opencl/build.hpp"
#include "opencl/state.hpp"

namespace firth {

struct detail::KernelState {
  opencl::ContextPointer context;
  Handle<_cl_kernel> handle;
  opencl::Signature signature;

  /// The bytes of `local` variables that the kernel declares itself, on the first device.
  std::size_t declared_local_memory = 0;

  /// The group size that reqd_work_group_size demands, or zeros.
  std::array<std::size_t, 3> required_group{};

  /// A kernel's arguments are shared by all threads, so setting them and enqueueing are one step.
  std::mutex mutex;
};

namespace {

using detail::Argument;
using detail::KernelState;

const detail::Memory& memory_of(const Argument& argument) {
  return *static_cast<const detail::Memory*>(argument.data);
}

std::string spell_range(const Range& range) {
  std::string text = std::to_string(range.sizes()[0]);
  for (std::size_t i = 1; i < range.dimensions(); ++i)
    text += fmt::format(" x {}", range.sizes()[i]);
  return text;
}

[[noreturn]] void refuse_argument(const KernelState& kernel, std::size_t index,
                                  const std::string& given) {
  throw InvalidArgument(
      fmt::format("{} cannot take {}", detail::spell_parameter(kernel.signature, index), given));
}

// Drivers take a float for an int without a word, and some crash on a number for a buffer or abort
// on too much local memory.
void check_arguments(const KernelState& kernel, std::span<const Argument> arguments,
                     const Device& device) {
  const std::vector<opencl::Parameter>& parameters = kernel.signature.parameters;
  detail::check_argument_count(kernel.signature, arguments.size());
  std::uint64_t local_bytes = kernel.declared_local_memory;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (!opencl::accepts(parameters[i], argument))
      refuse_argument(kernel, i, opencl::spell(argument, parameters[i]));
    if (argument.kind == Argument::Kind::buffer) {
      const opencl::ContextPointer& home = memory_of(argument).context;
      if (home && home->handle.get() != kernel.context->handle.get()) {
        refuse_argument(kernel, i, "a buffer of another context");
      }
    } else if (argument.kind == Argument::Kind::local) {
      const std::uint64_t room =
          device.info().local_memory - std::min(device.info().local_memory, local_bytes);
      if (argument.count > room / argument.size) {
        refuse_argument(kernel, i,
                        fmt::format("{} elements: {} has {} bytes of local memory left for it",
                                    with_commas(argument.count), device.name(), with_commas(room)));
      }
      local_bytes += argument.count * argument.size;
    }
  }
}

// A GPU's compiler refuses such a kernel; PoCL compiles it, and aborts when it runs.
void check_declared_local_memory(const KernelState& kernel, const DeviceInfo& device) {
  if (device.type == DeviceType::gpu || kernel.declared_local_memory <= device.local_memory) return;
  throw DeviceError(fmt::format("{} declares {} bytes of local memory, and {} has {}",
                                kernel.signature.name, with_commas(kernel.declared_local_memory),
                                device.name, with_commas(device.local_memory)));
}

// The launch's own, or else the one that the kernel demands, if any.
Range group_of(const KernelState& kernel, const Launch& launch) {
  const auto [x, y, z] = kernel.required_group;
  if (x == 0 || launch.global.dimensions() == 0) return launch.group;
  const std::array ranges = {Range(x), Range(x, y), Range(x, y, z)};
  const Range group =
      launch.group.dimensions() == 0 ? ranges[launch.global.dimensions() - 1] : launch.group;
  if (group.sizes() == kernel.required_group) return group;
  throw InvalidArgument(fmt::format("{} requires groups of {}, not {}", kernel.signature.name,
                                    spell_range(ranges.back()), spell_range(group)));
}

void check_ranges(const KernelState& kernel, const Launch& launch, const Range& groups) {
  const std::size_t dimensions = launch.global.dimensions();
  const auto suits = [&](const Range& range) {
    return range.dimensions() == 0 || range.dimensions() == dimensions;
  };
  if (dimensions == 0 || !suits(groups) || !suits(launch.offset)) {
    throw InvalidArgument(fmt::format(
        "{} needs a global size, and a group size or offset must have as many dimensions as that",
        kernel.signature.name));
  }
  for (std::size_t i = 0; i < groups.dimensions(); ++i) {
    const std::size_t group = groups.sizes()[i];
    if (group != 0 && launch.global.sizes()[i] % group == 0) continue;
    throw InvalidArgument(fmt::format(
        "{}: groups of {} do not divide {} work-items; round the number up, and let the kernel "
        "skip the extra ones",
        kernel.signature.name, spell_range(groups), spell_range(launch.global)));
  }
}

cl_int set_argument(const opencl::Api& cl, cl_kernel kernel, cl_uint index,
                    const Argument& argument) {
  if (argument.kind == Argument::Kind::value) {
    return cl.clSetKernelArg(kernel, index, argument.size, argument.data);
  }
  if (argument.kind == Argument::Kind::local) {  // OpenCL refuses a size of zero.
    const std::size_t count = std::max<std::size_t>(argument.count, 1);
    return cl.clSetKernelArg(kernel, index, count * argument.size, nullptr);
  }
  cl_mem buffer = memory_of(argument).handle.get();  // An empty buffer is a null pointer.
  return cl.clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&buffer));
}

void set_arguments(const opencl::Api& cl, const KernelState& kernel,
                   std::span<const Argument> arguments, const Device& device) {
  for (cl_uint i = 0; i < arguments.size(); ++i) {
    const cl_int code = set_argument(cl, kernel.handle.get(), i, arguments[i]);
    if (code == CL_SUCCESS) continue;
    if (code == CL_INVALID_ARG_SIZE) {
      refuse_argument(kernel, i, opencl::spell(arguments[i], kernel.signature.parameters[i]));
    }
    opencl::fail(code, "clSetKernelArg for " + detail::spell_parameter(kernel.signature, i),
                 device.native());
  }
}

KernelInfo read_kernel_info(cl_kernel kernel, cl_device_id device) {
  const auto get = [&]<class T>(cl_kernel_work_group_info key, T value) {
    opencl::check(opencl::api(kernel).clGetKernelWorkGroupInfo(kernel, device, key, sizeof value,
                                                               &value, nullptr),
                  "clGetKernelWorkGroupInfo", device);
    return static_cast<std::size_t>(value);
  };
  return {get(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{}),
          get(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, std::size_t{}),
          get(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{})};
}

[[noreturn]] void fail_to_launch(cl_int code, const KernelState& kernel, const Launch& launch,
                                 const Device& device) {
  std::string call = fmt::format("clEnqueueNDRangeKernel of {} over {} work-items",
                                 kernel.signature.name, spell_range(launch.global));
  if (launch.group.dimensions() != 0) call += " in groups of " + spell_range(launch.group);
  if (code == CL_INVALID_WORK_GROUP_SIZE || code == CL_INVALID_WORK_ITEM_SIZE) {
    call += fmt::format(" (the driver promises this kernel groups of up to {})",
                        read_kernel_info(kernel.handle.get(), device.native()).max_group_size);
  }
  opencl::fail(code, call, device.native());
}

const std::size_t* sizes_or_null(const Range& range) {
  return range.dimensions() == 0 ? nullptr : range.sizes().data();
}

}  // namespace

Kernel opencl::make_kernel(const ContextPointer& context, detail::Handle<_cl_kernel> handle,
                           Signature signature) {
  auto state = std::make_shared<KernelState>();
  state->context = context;
  state->declared_local_memory =
      read_kernel_info(handle.get(), context->first_device()).local_memory;
  const DeviceInfo& device = context->devices.front().info();
  if (device.platform.name == "rusticl" && device.driver_version.starts_with("22.")) {
    state->declared_local_memory /= 2;  // It counts each variable twice.
  }
  check(api(handle.get())
            .clGetKernelWorkGroupInfo(
                handle.get(), context->first_device(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                sizeof state->required_group, state->required_group.data(), nullptr),
        "clGetKernelWorkGroupInfo", context->first_device());
  state->handle = std::move(handle);
  state->signature = std::move(signature);
  return Kernel(std::move(state));
}

Kernel::Kernel(std::shared_ptr<KernelState> state) noexcept : state_(std::move(state)) {}

KernelState& Kernel::state() const {
  if (!state_) throw InvalidArgument("this Kernel is empty: get one from Program::kernel()");
  return *state_;
}

cl_kernel Kernel::native() const noexcept {
  return state_ ? state_->handle.get() : nullptr;
}

const std::string& Kernel::name() const {
  return state().signature.name;
}

const Queue& Kernel::first_queue() const {
  return state().context->queues.front();
}

KernelInfo Kernel::info() const {
  return info(first_queue().device());
}

KernelInfo Kernel::info(const Device& device) const {
  KernelInfo info = read_kernel_info(state().handle.get(), device.native());
  const auto [x, y, z] = state().required_group;
  if (x != 0) info.required_group = {x, y, z};
  return info;
}

const detail::Signature& detail::signature_of(const Kernel& kernel) {
  return kernel.state().signature;
}

void Kernel::enqueue(const Queue& queue, const Launch& launch, std::span<const Argument> arguments,
                     Event* event) const {
  KernelState& kernel = state();
  const detail::QueueState& target = queue.state();
  const opencl::DriverCall call;
  const opencl::Api& cl = opencl::api(kernel.handle.get(), call);
  if (target.context.get() != kernel.context->handle.get()) {
    throw InvalidArgument(fmt::format("cannot run {} on a queue of another context", name()));
  }
  check_arguments(kernel, arguments, target.device);
  check_declared_local_memory(kernel, target.device.info());
  const Range group = group_of(kernel, launch);
  check_ranges(kernel, launch, group);

  const auto [x, y, z] = launch.global.sizes();
  if (x == 0 || y == 0 || z == 0) {
    Event nothing = queue.do_nothing(launch.after, Queue::Return::at_once);
    if (event != nullptr) *event = std::move(nothing);
    return;
  }

  const auto [count, events] = opencl::prepare_wait_list(launch.after, target.handle.get());
  cl_event made = nullptr;
  const std::lock_guard lock(kernel.mutex);
  set_arguments(cl, kernel, arguments, target.device);
  const cl_int code = cl.clEnqueueNDRangeKernel(
      target.handle.get(), kernel.handle.get(), static_cast<cl_uint>(launch.global.dimensions()),
      sizes_or_null(launch.offset), launch.global.sizes().data(), sizes_or_null(group), count,
      events, event == nullptr ? nullptr : &made);
  if (code != CL_SUCCESS) fail_to_launch(code, kernel, launch, target.device);
  if (event != nullptr) *event = Event(detail::Handle(made));
}

Event detail::submit(const Kernel& kernel, const Queue& queue, const Launch& launch,
                     std::span<const Argument> arguments) {
  Event event;
  kernel.enqueue(queue, launch, arguments, &event);
  return event;
}

}  // namespace firth
