#include "base/thread_pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <stdexcept>
#include <vector>

namespace firth {
namespace {

// Ends only if two tasks run at the same time.
void meet(ThreadPool& pool) {
  std::latch both(2);
  pool.run(2, [&](std::size_t, std::size_t) { both.arrive_and_wait(); });
}

TEST(ThreadPool, RunsEachTaskOnceAndNeverSharesAWorker) {
  ThreadPool pool(4);
  for (std::size_t tasks = 0; tasks < 200; ++tasks) {
    std::vector<int> runs(tasks);
    std::vector<std::atomic<int>> inside(std::min(pool.threads(), tasks));
    pool.run(tasks, [&](std::size_t task, std::size_t worker) {
      EXPECT_EQ(++inside.at(worker), 1);
      ++runs[task];
      --inside[worker];
    });
    EXPECT_EQ(runs, std::vector<int>(tasks, 1));
  }
}

TEST(ThreadPool, RethrowsAndCarriesOn) {
  ThreadPool pool(3);
  const auto fail = [](std::size_t, std::size_t) { throw std::range_error("failed"); };
  EXPECT_THROW(pool.run(50, fail), std::range_error);
  EXPECT_NO_THROW(meet(pool));
}

TEST(ThreadPool, WorksInAForkedChild) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork";
#endif
  ThreadPool pool(2);
  meet(pool);
  EXPECT_EXIT((meet(pool), std::_Exit(7)), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace firth
