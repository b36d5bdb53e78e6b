#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace firth::dsp {

/// For each channel of a chain's input, the changes of a trigger that a lower rate could not keep.
/// Any thread may add to it.
class LostChanges {
 public:
  explicit LostChanges(std::size_t channels) : counts_(channels) {}

  /// From now on, a loss is an error.
  void refuse() noexcept { is_refused_ = true; }

  /// Throws Error if losses are refused.
  void add(std::size_t channel, std::uint64_t changes);

  /// Returns a channel's count, and sets it to zero.
  std::uint64_t take(std::size_t channel) { return counts_[channel].exchange(0); }

 private:
  std::vector<std::atomic<std::uint64_t>> counts_;
  bool is_refused_ = false;
};

}  // namespace firth::dsp
