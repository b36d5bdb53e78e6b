#include "schedule/parallel_run.hpp"

#include <mutex>

#include "schedule/stopwatch.hpp"
#include "schedule/worker.hpp"

namespace firth::schedule {

void ParallelRun::run(UnitRange units, std::span<const Pace> paces, const Work& work) {
  if (!threads_ || threads_->threads() < paces.size()) {
    threads_ = std::make_unique<ThreadPool>(paces.size());
  }
  dispatcher_.start(units, paces);
  faults_.assign(paces.size(), nullptr);

  const Stopwatch clock;
  std::mutex mutex;
  const auto serve = [&](std::size_t worker, std::size_t /*thread*/) {
    std::unique_lock lock(mutex);
    while (const std::optional<UnitRange> range = dispatcher_.take(worker, clock.seconds())) {
      lock.unlock();
      const auto do_range = [&] { work(worker, *range); };
      faults_[worker] = device_fault(std::cref(do_range));
      lock.lock();
      if (faults_[worker]) {
        dispatcher_.fail(worker);
      } else {
        dispatcher_.finish(worker, clock.seconds());
      }
    }
  };
  while (dispatcher_.recall()) threads_->run(paces.size(), serve);
}

}  // namespace firth::schedule
