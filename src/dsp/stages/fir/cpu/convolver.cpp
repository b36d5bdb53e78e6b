// A tile is cut into batches, each a span of outputs in a strip of channels. batch_filter.hpp
// says what a thread does with one. Short taps on samples that need no converting are summed
// where they lie instead, in runs of frames.
#include "dsp/stages/fir/convolver.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/fir/cpu/batch_filter.hpp"
#include "dsp/stages/fir/cpu/strand_filter.hpp"
#include "dsp/stages/fir/cpu/tuning.hpp"

namespace firth::dsp::cpu {
namespace {

// The batches of one tile, numbered in the order in which their samples lie in memory.
struct Batches {
  const Tile* tile;
  Phases phases;
  Cuts cuts;
  bool interleaved;
  std::size_t strips = divide_up(tile->out.channels, cuts.strip);
  std::size_t spans = divide_up(tile->out.frames, cuts.span);

  [[nodiscard]] std::size_t size() const { return strips * spans; }

  Tile operator[](std::size_t index) const {
    const std::size_t channel = (interleaved ? index % strips : index / spans) * cuts.strip;
    const std::size_t output = (interleaved ? index / strips : index % spans) * cuts.span;
    return tile->slice_channels(channel, std::min(cuts.strip, tile->out.channels - channel))
        .slice_outputs(output, std::min(cuts.span, tile->out.frames - output), phases.decimate);
  }
};

template <class Real>
class CpuConvolver final : public Convolver {
 public:
  CpuConvolver(const FilterBank& bank, const Binding& binding)
      : executor_(&binding.executor.host()),
        bank_(&bank),
        algorithm_(binding.overrides.algorithm),
        kernels_(select_kernels<Real>(*executor_)),
        converter_(*executor_, binding.conversion),
        conversion_(&converter_.conversion()) {}

  Converter& converter() noexcept override { return converter_; }

  void convolve(const Tile& tile) override {
    // The outputs that reach into the past, which is rows, and the last few go in batches.
    const std::size_t head = tile.past.frames - std::min(tile.start, tile.past.frames);
    const std::size_t body = round_down(tile.out.frames - std::min(head, tile.out.frames),
                                        frame_run_multiple(kernels_.lanes));
    if (body == 0 || !suits_frame_runs(tile)) return convolve_in_batches(tile);
    convolve_in_batches(tile.slice_outputs(0, head, 1));
    convolve_in_frames(tile.slice_outputs(head, body, 1));
    convolve_in_batches(tile.slice_outputs(head + body, tile.out.frames - head - body, 1));
  }

  [[nodiscard]] std::size_t shortest_partition() const noexcept override {
    return cpu::shortest_partition;
  }

 private:
  using Shape = std::pair<Form, std::size_t>;  // With the size of the transform, or 0.

  static Real* row(const Samples& rows, std::size_t channel) {
    return rows_from<Real>(rows, channel).data;
  }

  // Whether vectors can move the samples to panels and back, and each panel has a filter.
  [[nodiscard]] bool suits_panels(const Tile& tile) const {
    const auto moves = [&](const Samples& samples) {
      return samples.channel_stride == 1 || conversion_->can_hold_rows(samples);
    };
    return tile.block.is_interleaved() && moves(tile.block) && moves(tile.out) &&
           (bank_->filters() == 1 || tile.channel % kernels_.lanes == 0);
  }

  // Whether both sides are rows, or both are whole frames with no gaps and all share their taps.
  [[nodiscard]] bool suits_frame_runs(const Tile& tile) const {
    const auto is_dense = [&](const Samples& samples) {
      return samples.type == conversion_->real && samples.channel_stride == 1 &&
             samples.frame_stride == static_cast<std::ptrdiff_t>(samples.channels);
    };
    const bool lies_well =
        tile.block.is_interleaved()
            ? is_dense(tile.block) && is_dense(tile.out) && bank_->filters() == 1
            : conversion_->are_rows(tile.block) && conversion_->can_hold_rows(tile.out);
    const std::size_t apart =
        std::lcm(tile.block.is_interleaved() ? tile.block.channels : 1, kernels_.lanes);
    return lies_well && !conversion_->has_baseline && bank_->decimate() == 1 &&
           prefers_frame_runs(tile.taps.count, apart * sizeof(Real), algorithm_);
  }

  void convolve_in_frames(const Tile& tile) {
    const StrandFilter<Real>& filter = strand_filter(tile.taps, {Form::row, kernels_.lanes}, 0);
    const Samples in = tile.inputs(1).second;
    const std::size_t width = in.is_interleaved() ? in.channels : 1;
    // A task is a span of one run, or several whole runs.
    const std::size_t span = round_up(frame_run_outputs(tile.taps.count, width, kernels_.lanes),
                                      frame_run_multiple(kernels_.lanes));
    const std::size_t spans = divide_up(tile.out.frames, span);
    const std::size_t strip = divide_up(span, tile.out.frames) * width;
    executor_->pool().run(
        spans * divide_up(in.channels, strip), [&](std::size_t task, std::size_t /*thread*/) {
          const std::size_t first = task % spans * span;
          const std::size_t end = std::min(((task / spans) + 1) * strip, in.channels);
          for (std::size_t channel = task / spans * strip; channel < end; channel += width) {
            kernels_.direct_in_frames(
                {row(in, channel) + (first * width), row(tile.out, channel) + (first * width),
                 width, std::min(span, tile.out.frames - first)},
                {filter.table_of(tile.channel + channel, 0), tile.taps.count});
          }
        });
  }

  // On a live stream of a few channels, choosing again for each block would take a tenth of the
  // time.
  Cuts cuts_for(const TileShape& shape) {
    if (shape != last_shape_) last_cuts_ = choose_cuts(shape, algorithm_);
    last_shape_ = shape;
    return last_cuts_;
  }

  void convolve_in_batches(const Tile& whole) {
    const Phases phases{whole.taps.count, bank_->decimate()};
    const bool interleaved = whole.block.is_interleaved() || whole.out.is_interleaved();
    const std::size_t stored_size = std::min(size_of(whole.block.type), size_of(whole.out.type));
    for (std::size_t done = 0; done < whole.out.frames;) {
      const Cuts cuts = cuts_for({phases, whole.out.channels, whole.out.frames - done,
                                  kernels_.lanes, sizeof(Real), interleaved, stored_size,
                                  suits_panels(whole), executor_->pool().threads()});
      const Tile tile = whole.slice_outputs(done, cuts.outputs, phases.decimate);
      filter_batches({&tile, phases, cuts, interleaved});
      done += cuts.outputs;
    }
  }

  const StrandFilter<Real>& strand_filter(TapRange taps, Lanes lanes, std::size_t fft_size) {
    const FftPlan<Real>* plan = nullptr;
    const Shape shape{lanes.form, fft_size};
    if (fft_size != 0) plan = &plans_.try_emplace(shape, fft_size, lanes).first->second;
    return filters_
        .try_emplace({taps, shape}, *bank_, taps, lanes, plan, kernels_, executor_->pool())
        .first->second;
  }

  void filter_batches(const Batches& batches) {
    const Cuts& cuts = batches.cuts;
    const BatchFilter<Real> filter(*conversion_, converter_,
                                   strand_filter(batches.tile->taps, cuts.lanes, cuts.fft_size),
                                   *batches.tile, batches.phases, cuts);
    const std::size_t tasks = divide_up(batches.size(), cuts.batches_per_task);
    const std::size_t bytes = filter.scratch_size() * sizeof(Real);
    executor_->run(tasks, bytes, [&](std::size_t task, std::size_t thread, void* scratch) {
      const std::size_t first = task * cuts.batches_per_task;
      const std::size_t end = std::min(first + cuts.batches_per_task, batches.size());
      for (std::size_t index = first; index < end; ++index) {
        // Threads go at much the same pace, and so take tasks in turn.
        const std::size_t next = index + 1 < end
                                     ? index + 1
                                     : (task + executor_->pool().threads()) * cuts.batches_per_task;
        const Tile batch = batches[index];
        const Tile following = next < batches.size() ? batches[next] : batch;
        filter.run(batch, following, static_cast<Real*>(scratch), thread);
      }
    });
  }

  schedule::CpuExecutor* executor_;
  const FilterBank* bank_;
  Algorithm algorithm_;
  Kernels<Real> kernels_;
  CpuConverter<Real> converter_;
  const Conversion* conversion_;
  TileShape last_shape_{};
  Cuts last_cuts_{};
  std::map<Shape, FftPlan<Real>> plans_;
  std::map<std::pair<TapRange, Shape>, StrandFilter<Real>> filters_;
};

}  // namespace

std::unique_ptr<Convolver> make_convolver(const FilterBank& bank, const Binding& binding) {
  return with_real_type(binding.conversion.real,
                        [&]<class Real>(Real) -> std::unique_ptr<Convolver> {
                          return std::make_unique<CpuConvolver<Real>>(bank, binding);
                        });
}

}  // namespace firth::dsp::cpu
