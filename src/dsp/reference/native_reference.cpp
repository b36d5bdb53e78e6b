// A task gathers all channels of a few frames into rows, references them, and scatters them, all
// while they are in the cache.
#include <algorithm>
#include <cstring>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "base/sample_dispatch.hpp"
#include "base/thread_pool.hpp"
#include "dsp/native/converter.hpp"
#include "dsp/reference/backend.hpp"
#include "dsp/reference/kernels.hpp"

namespace firth::dsp::native {
namespace {

// Well within the second-level cache, yet with rows long enough to read quickly from planar input.
constexpr std::size_t reference_tile_bytes = std::size_t{128} << 10;

template <class Real>
class NativeReference final : public ReferenceBackend {
 public:
  explicit NativeReference(const ReferenceSetup& setup)
      : channels_(setup.coding->channels()),
        tile_frames_(
            std::max(round_down(reference_tile_bytes / sizeof(Real) / channels_, line), line)),
        stride_(row_stride<Real>(tile_frames_)),
        weights_(setup.weights.begin(), setup.weights.end()),
        inverse_weights_(setup.inverse_weights.begin(), setup.inverse_weights.end()),
        kernel_(select_reference_kernel<Real>(setup.statistic, setup.overrides->simd_target)),
        pool_(setup.threads),
        converter_(*setup.coding, select_kernels<Real>(setup.overrides->simd_target),
                   pool_.threads()) {}

  Samples hold(const Samples& in) override {
    const std::size_t stride = row_stride<Real>(in.frames);
    held_.reserve(channels_ * stride * sizeof(Real));
    converter_.gather(in, 0, {held_.as<Real>(), stride});
    return Samples::rows(held_.data(), sample_type_of<Real>, channels_, in.frames, stride);
  }

  void process(const Samples& in, const Samples& out) override {
    const std::size_t tasks = divide_up(in.frames, tile_frames_);
    reserve_scratch(std::min(tasks, pool_.threads()));
    pool_.run(tasks, [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * tile_frames_;
      const std::size_t frames = std::min(tile_frames_, in.frames - first);
      Real* const rows = scratch_[worker].template as<Real>();
      converter_.gather(in.slice_frames(first, frames), 0, {rows, stride_});
      // Workers go at much the same pace, and so take tasks in turn.
      const std::size_t next = std::min(first + (pool_.threads() * tile_frames_), in.frames);
      Upcoming upcoming{Lookahead(in.slice_frames(next, std::min(tile_frames_, in.frames - next))),
                        Lookahead(out.slice_frames(first, frames))};
      kernel_({rows, stride_, channels_, frames, weights_.data(), inverse_weights_.data(),
               rows + (channels_ * stride_), &upcoming});
      converter_.scatter({rows, stride_}, out.slice_frames(first, frames), 0, worker);
    });
  }

  void collect_counts(std::span<ChannelCounts> counts) override {
    converter_.collect_counts(counts);
  }

 private:
  // No vector is wider than this many samples.
  static constexpr std::size_t line = cache_line / sizeof(Real);

  void reserve_scratch(std::size_t workers) {
    const std::size_t work = round_up(channels_, reference_work_multiple) * line;
    const std::size_t bytes = ((channels_ * stride_) + work) * sizeof(Real);
    while (scratch_.size() < workers) {
      // The kernel computes on whatever lies in the lanes past a tile's last frame.
      std::memset(scratch_.emplace_back(bytes).data(), 0, bytes);
    }
  }

  std::size_t channels_;
  std::size_t tile_frames_;
  std::size_t stride_;
  std::vector<Real> weights_;
  std::vector<Real> inverse_weights_;
  ReferenceKernel<Real> kernel_;
  ThreadPool pool_;
  Converter<Real> converter_;
  std::vector<AlignedBuffer> scratch_;  // For each worker: a tile's rows, then the kernel's work.
  AlignedBuffer held_;
};

}  // namespace

std::unique_ptr<ReferenceBackend> make_reference(const ReferenceSetup& setup) {
  return with_real_type(setup.coding->real,
                        [&]<class Real>(Real) -> std::unique_ptr<ReferenceBackend> {
                          return std::make_unique<NativeReference<Real>>(setup);
                        });
}

}  // namespace firth::dsp::native
