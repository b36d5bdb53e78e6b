// What destriping asks of an executor.
//
// A channel's *level* is its magnitude averaged under a Hann window, and is what automatic gain
// divides by. With S the matrix that finds the stripes, each frame becomes
//
//     y = x − level · S(x / level).
//
// The level changes slowly. So magnitudes are summed over short *runs* of frames, the window goes
// over those sums, and that gives the level at the start of each run, with a line to the next.
// Samples that are not finite count as 0, and stay in their own channels.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "dsp/rows/converter.hpp"
#include "dsp/stages/frames/frame_stage.hpp"

namespace firth::dsp {

struct DestripeDesign {
  std::size_t run = 1;  ///< A power of two.

  /// The weights of the runs around a run's start, as many before it as after.
  std::vector<double> window{};

  FrameOperationPointer stripes{};
};

/// All samples are in its executor's memory, and all but `out` are rows of every channel.
class Destriper {
 public:
  Destriper() = default;
  Destriper(const Destriper&) = delete;
  Destriper& operator=(const Destriper&) = delete;
  virtual ~Destriper() = default;

  [[nodiscard]] virtual Converter& converter() noexcept = 0;

  /// Sets each frame of `sums` from one run of `samples`.
  virtual void sum_runs(const Samples& samples, const Samples& sums) = 0;

  /// Sets each frame k of `levels` from the window's length of `sums` that starts at frame k.
  virtual void smooth(const Samples& sums, const Samples& levels) = 0;

  /// `samples` is whole runs, and `levels` has one frame more than there are runs. `out` gets the
  /// results from frame `first` on, which is in the first run.
  virtual void subtract_stripes(const Samples& samples, const Samples& levels, std::size_t first,
                                const Samples& out) = 0;
};

/// `design` outlives the result.
[[nodiscard]] std::unique_ptr<Destriper> make_cpu_destriper(const DestripeDesign& design,
                                                            const Binding& binding);
[[nodiscard]] std::unique_ptr<Destriper> make_opencl_destriper(const DestripeDesign& design,
                                                               const Binding& binding);

}  // namespace firth::dsp
