#include "firth/opencl/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "firth/error.hpp"
#include "firth/opencl/transfers.hpp"
#include "opencl/drivers.hpp"
#include "opencl/state.hpp"

namespace firth {
namespace {

using detail::Extent;
using detail::Memory;
using EventHandle = detail::Handle<_cl_event>;

// The most bytes that clEnqueueFillBuffer repeats; their number must also be a power of two.
constexpr std::size_t largest_pattern = 128;

std::atomic<std::uint64_t> upload_count{0};
std::atomic<std::uint64_t> download_count{0};

void require_usable(const detail::QueueState& queue, const Memory& memory, Extent extent,
                    const char* action) {
  opencl::require_within(memory, extent, action);
  if (memory.context && memory.context->handle.get() != queue.context.get()) {
    throw InvalidArgument(fmt::format("cannot {} a buffer on a queue of another context", action));
  }
}

// Calls a clEnqueue… function whose last arguments are a wait list and an event.
template <class Function, class... Arguments>
void enqueue_command(const detail::QueueState& queue, Function opencl::Api::* function,
                     const char* call, const WaitList& after, Event* event,
                     Arguments... arguments) {
  cl_command_queue native = queue.handle.get();
  const auto [count, events] = opencl::prepare_wait_list(after, native);
  cl_event made = nullptr;
  const cl_int code = (opencl::api(native).*function)(native, arguments..., count, events,
                                                      event == nullptr ? nullptr : &made);
  opencl::check(code, call, queue.device.native());
  if (event != nullptr) *event = Event(EventHandle(made));
}

cl_map_flags map_flags(Access access) {
  if (access == Access::read_only) return CL_MAP_READ;
  return access == Access::write_only ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ | CL_MAP_WRITE;
}

// The end of a mapping. It waits, so that any queue may use the buffer next.
struct Unmap {
  Queue queue;
  Memory memory;

  void operator()(void* data) const noexcept {
    if (os::was_forked()) return;
    const opencl::DriverCall call;
    const opencl::Api& cl = opencl::table_of(queue.native(), call);
    cl.clEnqueueUnmapMemObject(queue.native(), memory.handle.get(), data, 0, nullptr, nullptr);
    cl.clFinish(queue.native());
  }
};

}  // namespace

Transfers transfers() noexcept {
  return {upload_count, download_count};
}

Queue::Queue(std::shared_ptr<const detail::QueueState> state) noexcept : state_(std::move(state)) {}

Queue Queue::from_native(cl_command_queue queue) {
  const auto get =
      opencl::required(opencl::api(queue).clGetCommandQueueInfo, "clGetCommandQueueInfo");
  const auto properties =
      opencl::query<cl_command_queue_properties>(get, queue, CL_QUEUE_PROPERTIES);
  if ((*properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    throw InvalidArgument("a Queue runs its commands in order, and this native queue does not");
  }
  auto* device = *opencl::query<cl_device_id>(get, queue, CL_QUEUE_DEVICE);
  auto* context = *opencl::query<cl_context>(get, queue, CL_QUEUE_CONTEXT);
  return Queue(std::make_shared<detail::QueueState>(
      Device::from_native(device), detail::Handle<_cl_context>::share(context),
      detail::Handle<_cl_command_queue>::share(queue), std::make_shared<opencl::PinnedMemory>()));
}

cl_command_queue Queue::native() const noexcept {
  return state_ ? state_->handle.get() : nullptr;
}

const detail::QueueState& Queue::state() const {
  if (!state_) throw InvalidArgument("this Queue is empty: get one from a Context");
  return *state_;
}

_cl_context* Queue::native_context() const {
  return state().context.get();
}

const Device& Queue::device() const {
  return state().device;
}

void Queue::flush() const {
  cl_device_id id = device().native();
  opencl::check(opencl::api(native()).clFlush(native()), "clFlush", id);
}

void Queue::finish() const {
  cl_device_id id = device().native();
  opencl::check(opencl::api(native()).clFinish(native()), "clFinish", id);
}

Event Queue::barrier(const WaitList& after) const {
  // With a wait list, OpenCL's barrier need not wait for earlier commands; but the queue is in
  // order.
  Event event;
  enqueue_command(state(), &opencl::Api::clEnqueueBarrierWithWaitList,
                  "clEnqueueBarrierWithWaitList", after, &event);
  return event;
}

// OpenCL refuses commands of no size, but their place in the order must be kept.
Event Queue::do_nothing(const WaitList& after, Return mode) const {
  Event event = barrier(after);
  if (mode == Return::when_done) event.wait();
  return event;
}

Event Queue::write_bytes(const Memory& to, Extent extent, const void* from, const WaitList& after,
                         Return mode) const {
  require_usable(state(), to, extent, "write");
  if (extent.count == 0) return do_nothing(after, mode);
  ++upload_count;
  // A blocking write is done with `from` when it returns, even if the wait then fails. But the data
  // may not be on the device until its event is done.
  const bool blocking = mode == Return::when_done;
  Event event;
  enqueue_command(state(), &opencl::Api::clEnqueueWriteBuffer, "clEnqueueWriteBuffer", after,
                  &event, to.handle.get(), blocking ? CL_TRUE : CL_FALSE,
                  extent.first * extent.element_size, extent.count * extent.element_size, from);
  if (blocking) event.wait();
  return event;
}

Event Queue::read_bytes(const Memory& from, Extent extent, void* to, const WaitList& after,
                        Return mode) const {
  require_usable(state(), from, extent, "read");
  if (extent.count == 0) return do_nothing(after, mode);
  ++download_count;
  const bool blocking = mode == Return::when_done;
  Event event;
  enqueue_command(state(), &opencl::Api::clEnqueueReadBuffer, "clEnqueueReadBuffer", after,
                  blocking ? nullptr : &event, from.handle.get(), blocking ? CL_TRUE : CL_FALSE,
                  extent.first * extent.element_size, extent.count * extent.element_size, to);
  return event;
}

Event Queue::fill_bytes(const Memory& memory, Extent extent, const void* value,
                        const WaitList& after) const {
  require_usable(state(), memory, extent, "fill");
  const auto [first, count, size] = extent;
  if (count == 0) return do_nothing(after, Return::at_once);
  Event event;
  if (std::has_single_bit(size) && size <= largest_pattern) {
    enqueue_command(state(), &opencl::Api::clEnqueueFillBuffer, "clEnqueueFillBuffer", after,
                    &event, memory.handle.get(), value, size, first * size, count * size);
    return event;
  }
  // Any other element is written once, and what is filled is then doubled until it is enough.
  event = write_bytes(memory, {first, 1, size}, value, after, Return::when_done);
  for (std::size_t done = 1; done < count; done *= 2) {
    event =
        copy_bytes(memory, {first, std::min(done, count - done), size}, memory, first + done, {});
  }
  return event;
}

Event Queue::copy_bytes(const Memory& from, Extent extent, const Memory& to, std::size_t to_first,
                        const WaitList& after) const {
  const auto [first, count, size] = extent;
  require_usable(state(), from, extent, "copy");
  require_usable(state(), to, {to_first, count, size}, "overwrite");
  if (count == 0) return do_nothing(after, Return::at_once);
  Event event;
  enqueue_command(state(), &opencl::Api::clEnqueueCopyBuffer, "clEnqueueCopyBuffer", after, &event,
                  from.handle.get(), to.handle.get(), first * size, to_first * size, count * size);
  return event;
}

std::shared_ptr<void> Queue::map_bytes(const Memory& memory, Extent extent, Access access) const {
  require_usable(state(), memory, extent, "map");
  const auto [first, count, size] = extent;
  if (count == 0) return nullptr;
  cl_int code = CL_SUCCESS;
  void* data = opencl::api(native()).clEnqueueMapBuffer(native(), memory.handle.get(), CL_TRUE,
                                                        map_flags(access), first * size,
                                                        count * size, 0, nullptr, nullptr, &code);
  opencl::check(code, "clEnqueueMapBuffer", device().native());
  return {data, Unmap{*this, memory}};
}

detail::QueueState::QueueState(Device on, Handle<_cl_context> in, Handle<_cl_command_queue> queue,
                               std::shared_ptr<opencl::PinnedMemory> memory)
    : device(std::move(on)),
      context(std::move(in)),
      handle(std::move(queue)),
      pinned(std::move(memory)) {
  opencl::mark_started();  // The handles may be the caller's own.
  opencl::finish_at_exit(handle.get());
}

detail::QueueState::~QueueState() {
  if (os::was_forked()) return;
  opencl::table_of(handle.get()).clFinish(handle.get());
  opencl::forget_at_exit(handle.get());
}

}  // namespace firth
