#pragma once

#include <chrono>
#include <cstddef>

#include "firth/filter_file.hpp"

namespace firth::cli {

/// One line on standard error that is drawn over and over, and erased at the end.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// Draws, unless it did a moment ago. A job that is over in that moment shows no bar.
  void show(const Progress& progress);

  /// Makes room for a message.
  void erase() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point pass_start_ = Clock::now();
  Clock::time_point drawn_ = pass_start_;
  std::size_t pass_ = 1;
  bool visible_ = false;
};

}  // namespace firth::cli
