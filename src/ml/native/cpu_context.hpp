// What the native primitives work with, and each one's entry.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "base/thread_pool.hpp"
#include "ml/native/kernels.hpp"

namespace firth::ml::native {

/// Values are taken in runs of at most this many, which stay in the first-level cache.
inline constexpr std::size_t longest_run = 1024;

class CpuContext {
 public:
  explicit CpuContext(std::size_t threads) : pool_(threads), scratch_(pool_.threads()) {}

  const Kernels kernels = select_kernels();

  /// For a whole primitive, and so for the calling thread to size.
  AlignedBuffer padded_input;
  std::vector<std::int32_t> row_offsets;

  [[nodiscard]] std::size_t most_threads() const noexcept { return scratch_.size(); }

  /// From 1 to most_threads().
  void use_threads(std::size_t threads) noexcept { pool_.set_threads(threads); }

  /// The threads that are worth waking for work that costs as much as copying so many values.
  [[nodiscard]] std::size_t threads_for(std::size_t values) const noexcept {
    constexpr std::size_t values_to_wake_a_thread = 1 << 17;
    return std::clamp<std::size_t>(values / values_to_wake_a_thread, 1, pool_.threads());
  }

  /// Calls `function(item, scratch)` for each item in [0, items), with aligned room for
  /// `scratch_values`. The cost of all together is as for threads_for().
  template <class Function>
  void for_each(std::size_t items, std::size_t values, std::size_t scratch_values,
                const Function& function) {
    constexpr std::size_t tasks_per_thread = 8;  // So that a thread that wakes late costs little.
    const std::size_t threads = threads_for(values);
    const std::size_t tasks = threads == 1 ? 1 : std::min(items, threads * tasks_per_thread);
    pool_.run(tasks, [&](std::size_t task, std::size_t worker) {
      scratch_[worker].reserve(scratch_values * sizeof(float));
      for (std::size_t item = items * task / tasks; item < items * (task + 1) / tasks; ++item) {
        function(item, scratch_[worker].as<float>());
      }
    });
  }

 private:
  ThreadPool pool_;
  std::vector<AlignedBuffer> scratch_;
};

/// Null for those that a primitive does not have.
using Inputs = std::array<const float*, operand::count>;

/// A product's weights as strips of `widest_vector` columns, each of which is read straight
/// through. Weights that serve many products are then not packed again for each.
[[nodiscard]] AlignedBuffer in_strips(const Product& product, const float* weights);
void perform_with_strips(CpuContext& context, const Product& product, const Inputs& in, float* out);

void perform(CpuContext& context, const Map& map, const Inputs& in, float* out);
void perform(CpuContext& context, const Lookup& lookup, const Inputs& in, float* out);
void perform(CpuContext& context, const Product& product, const Inputs& in, float* out);
void perform(CpuContext& context, const Convolution& convolution, const Inputs& in, float* out);
void perform(CpuContext& context, const Pooling& pooling, const Inputs& in, float* out);
void perform(CpuContext& context, const Fold& fold, const Inputs& in, float* out);
void perform(CpuContext& context, const Normalization& normalization, const Inputs& in, float* out);

}  // namespace firth::ml::native
