#include "schedule/worker.hpp"

#include "schedule/parallel_run.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::schedule {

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
