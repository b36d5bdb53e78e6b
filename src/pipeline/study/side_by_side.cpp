#include "pipeline/study/side_by_side.hpp"

#include <atomic>
#include <future>
#include <system_error>
#include <vector>

#include "base/os/waiting.hpp"
#include "formats/side_files.hpp"
#include "pipeline/study/source.hpp"

namespace firth::pipeline {

void run_side_by_side(const SideBySide& work) {
  std::atomic<bool> is_stopped = false;
  const std::function<void()> check = [&] {
    if (is_stopped) throw Cancellation();
  };
  std::vector<std::packaged_task<void()>> tasks;
  std::vector<std::future<void>> ends;
  for (std::size_t job = 0; job < work.jobs; ++job) {
    ends.push_back(tasks.emplace_back([&, job] { work.run(job, check); }).get_future());
  }
  std::atomic<std::size_t> next = 0;
  const auto take_jobs = [&] {
    formats::FolderCache folder_cache;
    for (std::size_t job = next++; job < work.jobs && !is_stopped; job = next++) tasks[job]();
  };

  std::vector<std::future<void>> threads;  // Each waits for its thread as it is destroyed.
  threads.reserve(work.threads);
  try {
    while (threads.size() < work.threads)
      threads.push_back(std::async(std::launch::async, take_jobs));
  } catch (const std::system_error&) {
    if (threads.empty()) take_jobs();  // A limit on threads costs speed only.
  }
  try {
    for (std::size_t job = 0; job < work.jobs; ++job) {
      do {
        work.while_waiting();
      } while (ends[job].wait_for(os::Waiting::interval) == std::future_status::timeout);
      ends[job].get();
      work.finished(job);
    }
  } catch (...) {
    is_stopped = true;
    throw;
  }
}

}  // namespace firth::pipeline
