#include "schedule/worker.hpp"

#include "firth/error.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::schedule {

std::exception_ptr device_fault(const std::function<void()>& work) {
  try {
    work();
  } catch (const DeviceError&) {
    return std::current_exception();
  } catch (const OutOfMemory&) {
    return std::current_exception();
  }
  return nullptr;
}

void OpenedDevice::open(const ExecutorOptions& options, const MakeWorker& make_worker,
                        const std::function<bool()>& is_wanted) {
  const Stopwatch clock;
  fault = device_fault([&] {
    executor = open_executor(target, options);
    const double opened_after = clock.seconds();
    open_seconds += opened_after;
    if (is_wanted()) worker = make_worker(*executor, is_wanted);
    prepare_seconds = clock.seconds() - opened_after;
  });
}

}  // namespace firth::schedule
