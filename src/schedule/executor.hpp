// An executor is one open device: its memory, its copies, its programs and its threads. Whatever
// runs on the device, be it a chain, a model or a user's kernel, runs through one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "base/thread_pool.hpp"
#include "firth/opencl/queue.hpp"
#include "schedule/device_selection.hpp"
#include "schedule/samples.hpp"

namespace firth::schedule {

class CpuExecutor;
class OpenClExecutor;
class ProgramCache;

struct ExecutorOptions {
  std::size_t threads = 1;

  /// For the host's cores, one of simd_targets(). Empty means the best.
  std::string simd_target{};

  /// An OpenCL device works on this queue if there is one, else in the context of `programs` if
  /// there is that, and else in a new context.
  std::optional<Queue> queue{};
  std::shared_ptr<ProgramCache> programs{};

  /// The most threads that copy samples to and from an OpenCL device.
  std::size_t most_copying_threads = SIZE_MAX;
};

/// Memory of one executor, which grows as it is asked for more. Growing loses the contents. Samples
/// point into it, so it never moves.
struct Memory {
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() = default;

  AlignedBuffer host;
  RawBuffer device;
};

/// It is for one thread at a time.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// For people, as in "cpu (AVX2, 8 threads)".
  [[nodiscard]] virtual std::string name() const = 0;

  /// Rows of this shape in `memory`, with undefined values. Throws OutOfMemory.
  [[nodiscard]] virtual Samples rows(Memory& memory, SampleType type, std::size_t channels,
                                     std::size_t frames) const = 0;

  /// The host's cores: this executor, or the threads that feed its device.
  [[nodiscard]] virtual CpuExecutor& host() noexcept = 0;

  /// Null for the host's cores.
  [[nodiscard]] virtual OpenClExecutor* opencl() noexcept { return nullptr; }
};

/// SIMD kernels may read this many samples past the end of a row: four of the widest vectors.
inline constexpr std::size_t row_slack = 64;

/// A distance between rows of `frames` samples that is an odd number of cache lines, so that
/// neighbouring rows do not compete for the same few places in the cache.
[[nodiscard]] constexpr std::size_t row_stride(std::size_t frames,
                                               std::size_t sample_bytes) noexcept {
  const std::size_t line = cache_line / sample_bytes;
  return (divide_up(frames, line) | 1) * line;
}

class CpuExecutor final : public Executor {
 public:
  explicit CpuExecutor(const ExecutorOptions& options);

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Samples rows(Memory& memory, SampleType type, std::size_t channels,
                             std::size_t frames) const override;
  [[nodiscard]] CpuExecutor& host() noexcept override { return *this; }

  /// As in ExecutorOptions.
  [[nodiscard]] const std::string& simd_target() const noexcept { return simd_target_; }

  /// Where the table of any HWY_EXPORT has this executor's instruction set.
  [[nodiscard]] std::size_t simd_index() const noexcept { return simd_index_; }

  /// The scheduler may give the pool fewer threads than most_threads(), from tile to tile.
  [[nodiscard]] ThreadPool& pool() noexcept { return pool_; }
  [[nodiscard]] std::size_t most_threads() const noexcept { return scratch_.size(); }

  /// Runs `function(task, thread, scratch)` on the pool for every task. Each thread has `bytes` of
  /// scratch to itself, which hold whatever any earlier task left in them.
  template <class Function>
  void run(std::size_t tasks, std::size_t bytes, const Function& function) {
    // Any thread may get any task, so all are made ready before the first has one.
    for (std::size_t thread = 0; thread < std::min(tasks, pool_.threads()); ++thread) {
      scratch_[thread].reserve(bytes);
    }
    pool_.run(tasks, [&](std::size_t task, std::size_t thread) {
      function(task, thread, scratch_[thread].data());
    });
  }

 private:
  std::string simd_target_;
  std::size_t simd_index_;
  ThreadPool pool_;
  std::vector<AlignedBuffer> scratch_;
};

/// The name that an executor of `target` would have.
[[nodiscard]] std::string executor_name(const Target& target, const ExecutorOptions& options);

[[nodiscard]] std::unique_ptr<Executor> open_executor(const Target& target,
                                                      const ExecutorOptions& options);

}  // namespace firth::schedule
