// The threads, scratch and kernels that the native primitives use, and the function for each.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "ml/native/kernels.hpp"
#include "ml/tensor/backend.hpp"
#include "schedule/executor.hpp"

namespace firth::ml::native {

/// Values are taken in slices of at most this many, which stay in the first-level cache.
inline constexpr std::size_t slice_length = 1024;

class CpuContext {
 public:
  /// Both outlive the context. `check_cancelled` may be empty.
  CpuContext(schedule::CpuExecutor& executor, const std::function<void()>& check_cancelled)
      : kernels(kernels_for(executor)), executor_(&executor), check_cancelled_(&check_cancelled) {}

  const Kernels kernels;

  /// These are shared by all tasks of a primitive, so only the calling thread may resize them.
  AlignedBuffer padded_input;
  AlignedBuffer packed_weights;
  AlignedBuffer partial_sums;
  std::vector<std::int32_t> row_offsets;

  /// The threads that are worth waking for work that takes as long as copying `cost` values.
  [[nodiscard]] std::size_t threads_for(std::size_t cost) const noexcept {
    constexpr std::size_t cost_of_waking_a_thread = 1 << 17;
    return std::clamp<std::size_t>(cost / cost_of_waking_a_thread, 1, executor_->pool().threads());
  }

  /// Calls `function(item, scratch)` for each item in [0, items), with aligned room for
  /// `scratch_values`. `cost` is that of all items together, as for threads_for().
  template <class Function>
  void for_each(std::size_t items, std::size_t cost, std::size_t scratch_values,
                const Function& function) {
    constexpr std::size_t tasks_per_thread = 8;  // So that a thread that wakes late costs little.
    constexpr std::size_t most_task_cost = 1 << 22;  // So that cancelling takes effect soon.
    const std::size_t threads = threads_for(cost);
    const std::size_t tasks = std::min(
        items, std::max(threads == 1 ? 1 : threads * tasks_per_thread, cost / most_task_cost));
    executor_->run(tasks, scratch_values * sizeof(float),
                   [&](std::size_t task, std::size_t /*thread*/, void* scratch) {
                     if (tasks > 1 && *check_cancelled_) (*check_cancelled_)();
                     const std::size_t end = items * (task + 1) / tasks;
                     for (std::size_t item = items * task / tasks; item < end; ++item) {
                       function(item, static_cast<float*>(scratch));
                     }
                   });
  }

 private:
  schedule::CpuExecutor* executor_;
  const std::function<void()>* check_cancelled_;
};

/// So many multiply-adds take as long as copying a value, which is CpuContext's unit of cost.
inline constexpr std::size_t multiply_adds_in_a_copy = 8;

/// The values of float32 operands. One that the primitive does not have is null.
using Inputs = std::array<const float*, operand::count>;

// Weights can be packed into strips of `widest_vector` channels, each of which a kernel reads
// straight through. Those that serve many calls are then not rearranged for each.

[[nodiscard]] bool can_use_packed_weights(const Product& product) noexcept;
[[nodiscard]] bool can_use_packed_weights(const Convolution& convolution) noexcept;

void pack_weights(const Product& product, const float* weights, AlignedBuffer& packed);
void pack_weights(const Convolution& convolution, const float* weights, AlignedBuffer& packed);

void perform_with_packed_weights(CpuContext& context, const Product& product, const Inputs& in,
                                 float* out);
void perform_with_packed_weights(CpuContext& context, const Convolution& convolution,
                                 const Inputs& in, float* out);

void perform(CpuContext& context, const Map& map, const Inputs& in, float* out);
void perform(CpuContext& context, const Product& product, const Inputs& in, float* out);
void perform(CpuContext& context, const Convolution& convolution, const Inputs& in, float* out);
void perform(CpuContext& context, const WeightGradient& gradient, const Inputs& in, float* out);
void perform(CpuContext& context, const Pooling& pooling, const Inputs& in, float* out);
void perform(CpuContext& context, const OverlapAdd& overlap, const Inputs& in, float* out);
void perform(CpuContext& context, const Reduce& reduce, const Inputs& in, float* out);
void perform(CpuContext& context, const Normalization& normalization, const Inputs& in, float* out);

// These have integers among their operands.
void perform(CpuContext& context, const IntegerMap& map, const Operands& in, Storage& out);
void perform(CpuContext& context, const Gather& gather, const Operands& in, Storage& out);
void perform(CpuContext& context, const Scatter& scatter, const Operands& in, Storage& out);
void perform(CpuContext& context, const Random& random, const Operands& in, Storage& out);

/// The offsets of one position of a Map in a, b, c and the output. `index` counts positions, with
/// the last axis fastest.
using Offsets = std::array<std::ptrdiff_t, 4>;
[[nodiscard]] Offsets offsets_at(const Map& map, std::size_t index) noexcept;

}  // namespace firth::ml::native
