#include "firth/opencl/event.hpp"

#include <thread>
#include <type_traits>

#include "firth/error.hpp"
#include "opencl/state.hpp"

namespace firth {
namespace {

// Null for a user event, or if the driver cannot say.
cl_command_queue queue_of(cl_event event) {
  return opencl::query<cl_command_queue>(opencl::api(event).clGetEventInfo, event,
                                         CL_EVENT_COMMAND_QUEUE)
      .value_or(nullptr);
}

void check_for_event(cl_int code, const char* call, cl_event event) {
  if (code == CL_SUCCESS) return;
  cl_device_id device = nullptr;
  if (cl_command_queue queue = queue_of(event)) {
    const auto get = opencl::api(queue).clGetCommandQueueInfo;
    device = opencl::query<cl_device_id>(get, queue, CL_QUEUE_DEVICE).value_or(nullptr);
  }
  opencl::fail(code, call, device);
}

void flush_queue_of(cl_event event, cl_command_queue except) {
  const auto get = opencl::required(opencl::api(event).clGetEventInfo, "clGetEventInfo");
  cl_command_queue queue = *opencl::query<cl_command_queue>(get, event, CL_EVENT_COMMAND_QUEUE);
  if (queue == nullptr || queue == except) return;
  check_for_event(opencl::api(queue).clFlush(queue), "clFlush", event);
}

// Throws the command's own error if it has failed.
bool has_ended(cl_event event) {
  cl_int status = CL_COMPLETE;
  check_for_event(opencl::api(event).clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                    sizeof status, &status, nullptr),
                  "clGetEventInfo", event);
  if (status < 0) check_for_event(status, "an enqueued command", event);
  return status == CL_COMPLETE;
}

}  // namespace

void Event::wait() const {
  cl_event event = native();
  if (event == nullptr) return;
  const cl_int code = opencl::api(event).clWaitForEvents(1, &event);
  if (code == CL_SUCCESS) return;
  if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
    has_ended(event);
  } else if (cl_command_queue queue = queue_of(event)) {
    // Only the wait has failed. The command may still use host memory that the caller will free.
    opencl::api(queue).clFinish(queue);
  }
  check_for_event(code, "clWaitForEvents", event);
}

void Event::wait_sleeping() const {
  while (!done()) std::this_thread::sleep_for(std::chrono::microseconds(100));
  wait();  // Only this makes the command's writes visible to the host.
}

bool Event::done() const {
  if (native() == nullptr || has_ended(native())) return true;
  flush_queue_of(native(), nullptr);
  return false;
}

EventTimes Event::times() const {
  cl_event event = native();
  if (event == nullptr) return {};
  wait();
  const auto time = [&](cl_profiling_info stage) {
    cl_ulong value = 0;
    const cl_int code =
        opencl::api(event).clGetEventProfilingInfo(event, stage, sizeof value, &value, nullptr);
    if (code == CL_PROFILING_INFO_NOT_AVAILABLE) {
      throw InvalidArgument("this event has no times: use Context::make_queue({.timing = true})");
    }
    check_for_event(code, "clGetEventProfilingInfo", event);
    return std::chrono::nanoseconds(value);
  };
  return {time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_SUBMIT),
          time(CL_PROFILING_COMMAND_START), time(CL_PROFILING_COMMAND_END)};
}

void WaitList::add(const Event& event) {
  if (event.native() == nullptr) return;
  if (few_count_ < few_.size()) {
    few_[few_count_++] = event;
    return;
  }
  if (many_.empty()) many_.assign(few_.begin(), few_.end());
  many_.push_back(event);
}

opencl::NativeWaitList opencl::prepare_wait_list(const WaitList& after, cl_command_queue queue) {
  const std::span<const Event> events = after.events();
  if (events.empty()) return {};
  for (const Event& event : events) flush_queue_of(event.native(), queue);
  static_assert(std::is_standard_layout_v<Event> && sizeof(Event) == sizeof(void*));
  return {static_cast<cl_uint>(events.size()), reinterpret_cast<const cl_event*>(events.data())};
}

}  // namespace firth
