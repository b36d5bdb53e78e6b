#pragma once

#include <cstddef>
#include <cstdint>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "dsp/samples.hpp"

namespace firth::dsp::native {

/// Walks through the cache lines of samples that will be needed soon.
///
/// Moving samples waits on memory and transforming them does not, so a transform asks for a few of
/// these lines at each of its steps, and the two overlap.
class Lookahead {
 public:
  Lookahead() = default;

  /// Samples that lie in no runs, by channel or by frame, are left to the hardware.
  explicit Lookahead(const Samples& samples) noexcept {
    const bool by_frame = samples.is_interleaved();
    if (samples.frames == 0 || (by_frame ? samples.channel_stride : samples.frame_stride) != 1) {
      return;
    }
    const std::size_t size = size_of(samples.type);
    run_bytes_ = (by_frame ? samples.channels : samples.frames) * size;
    stride_ = (by_frame ? samples.frame_stride : samples.channel_stride) * size;
    runs_left_ = by_frame ? samples.frames : samples.channels;
    if (stride_ == run_bytes_) {
      run_bytes_ *= runs_left_;
      runs_left_ = 1;
    }
    run_ = reinterpret_cast<std::uintptr_t>(samples.view().data);
    line_ = round_down(run_, cache_line);
  }

  /// Asks for the next `lines` lines, or as many as are left, to be brought as far as L2.
  void fetch(std::size_t lines) noexcept {
    for (; lines > 0 && runs_left_ > 0; --lines) {
      __builtin_prefetch(reinterpret_cast<const void*>(line_), 0, 2);
      line_ += cache_line;
      if (line_ < run_ + run_bytes_) continue;
      run_ += stride_;
      line_ = round_down(run_, cache_line);
      --runs_left_;
    }
  }

 private:
  std::uintptr_t run_ = 0;
  std::uintptr_t line_ = 0;
  std::size_t run_bytes_ = 0;
  std::size_t stride_ = 0;  // A negative one wraps around.
  std::size_t runs_left_ = 0;
};

/// The samples that a worker will read and write next.
struct Upcoming {
  Lookahead in;
  Lookahead out;
};

}  // namespace firth::dsp::native
