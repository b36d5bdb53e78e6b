// A batch is gathered from the stored samples into panels, filtered there in the state's precision,
// and scattered, all while it is in the cache. Each panel is first filtered as if it had no gaps,
// and only the lanes that turn out to have some are done again.
#include "dsp/stages/iir/recursion.hpp"

#include <algorithm>
#include <limits>

#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/iir/cpu/panel_filter.hpp"
#include "dsp/stages/iir/cpu/tuning.hpp"

namespace firth::dsp::cpu {
namespace {

Conversion with_real(Conversion conversion, SampleType real) {
  conversion.real = real;
  return conversion;
}

// Channels [first, first + count).
struct ChannelRange {
  std::size_t first;
  std::size_t count;

  [[nodiscard]] Samples of(const Samples& samples) const noexcept {
    return samples.slice_channels(first, count);
  }
};

// Some frames to filter, and where their results go, if anywhere.
struct RecursionTile {
  const InputWindow& window;
  FrameRange frames;
  Samples out;

  [[nodiscard]] std::size_t length() const noexcept { return frames.end - frames.first; }

  // Up to `count` frames, after the first `skipped`.
  [[nodiscard]] RecursionTile slice(std::size_t skipped, std::size_t count) const noexcept {
    skipped = std::min(skipped, length());
    count = std::min(count, length() - skipped);
    return {window,
            {frames.first + skipped, frames.first + skipped + count},
            out.frames == 0 ? out : out.slice_frames(skipped, count)};
  }
};

template <class Real>
class CpuRecursion final : public Recursion {
 public:
  CpuRecursion(const IirFilter& filter, const Binding& binding)
      : filter_(&filter),
        executor_(&binding.executor.host()),
        to_rows_(make_converter(*executor_,
                                binding.conversion.to_rows(binding.conversion.in_channels()))),
        converter_(*executor_, with_real(binding.conversion, sample_type_of<Real>)),
        channels_(binding.conversion.in_channels()),
        lanes_(converter_.lanes()),
        panel_filter_(filter, *executor_, lanes_),
        run_in_(filter.run_in(binding.conversion.real)),
        state_values_(divide_up(channels_, lanes_) * panel_filter_.state_size()),
        state_(state_values_ * sizeof(Real)),
        gap_memory_(executor_->most_threads()) {}

  Converter& converter() noexcept override { return *to_rows_; }

  void filter(const InputWindow& window, FrameRange frames, const Samples& out) override {
    const RecursionTile all{window, frames, out};
    for (std::size_t done = 0; done < all.length();) {
      done += filter_some(all.slice(done, all.length()));
    }
  }

  void forget_state() override {
    std::fill_n(state_.as<Real>(), state_values_, std::numeric_limits<Real>::quiet_NaN());
  }

  void read_state(std::span<double> state) override {
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = state_value(i);
  }

  void write_state(std::span<const double> state) override {
    for (std::size_t i = 0; i < state.size(); ++i) state_value(i) = static_cast<Real>(state[i]);
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_.collect_counts(totals);
  }

 private:
  // A thread's scratch starts with room for this many states.
  static constexpr std::size_t scratch_states = 4;

  [[nodiscard]] Real* state_of_panel(std::size_t channel) const noexcept {
    return state_.as<Real>() + (channel / lanes_ * panel_filter_.state_size());
  }

  // In the order of read_state().
  [[nodiscard]] Real& state_value(std::size_t index) const noexcept {
    const std::size_t channel = index % channels_;
    return state_of_panel(channel)[(index / channels_ * lanes_) + (channel % lanes_)];
  }

  [[nodiscard]] static LaneSet first_lanes(std::size_t count) noexcept { return (1U << count) - 1; }

  // What the window has around a tile.
  [[nodiscard]] RunPart surroundings(const RecursionTile& tile) const noexcept {
    return filter_->part_at(tile.window, tile.frames);
  }

  // The distance between panels of up to `frames` wanted frames, and where those start in each.
  struct PanelLayout {
    std::size_t stride;
    std::size_t origin;
  };

  [[nodiscard]] PanelLayout layout_for(const InputWindow& window,
                                       std::size_t frames) const noexcept {
    const std::size_t at_hand = window.end() - window.first;
    const std::size_t margin = std::min(filter_->reflection, at_hand);
    const std::size_t length = std::min(frames + filter_->look_ahead, at_hand) + (2 * margin);
    return {row_stride(length * lanes_, sizeof(Real)), margin * lanes_};
  }

  // Gathers a part's frames, of which `to` is for the first wanted one.
  void gather(const RecursionTile& tile, const RunPart& part, ChannelRange channels,
              Strands<Real> to) const {
    const std::size_t step = to.form == Form::panel ? lanes_ : 1;
    const FrameRange frames{tile.frames.first - part.before, tile.frames.end + part.after};
    to.data -= part.before * step;
    if (to.form == Form::panel && channels.count % lanes_ != 0) {
      std::fill_n(to.data + (channels.count / lanes_ * to.stride),
                  (frames.end - frames.first) * lanes_, Real{0});
    }
    tile.window.for_each_piece(frames, [&](std::size_t before, const Samples& piece) {
      converter_.gather(channels.of(piece), channels.first,
                        {to.data + (before * step), to.stride, to.form});
    });
  }

  // Filters the first frames of a tile in whichever way suits them, and returns how many.
  std::size_t filter_some(RecursionTile tile) {
    const bool is_interleaved = tile.window.block.is_interleaved() || tile.out.is_interleaved();
    RecursionShape shape{channels_, tile.length(), lanes_, sizeof(Real), is_interleaved};
    const std::size_t stretch = lane_stretch(*filter_, shape, run_in_);
    if (stretch == 0) {
      filter_by_channel(tile, shape);
      return tile.length();
    }
    const bool has_started =
        (~panel_filter_.running_lanes(state_of_panel(0)) & first_lanes(channels_)).none();
    const RecursionTile some = tile.slice(0, has_started ? run_in_ + (lanes_ * stretch) : stretch);
    shape.frames = some.length();
    if (!has_started || surroundings(some).ends || !filter_in_lanes(some, stretch)) {
      filter_by_channel(some, shape);
    }
    return some.length();
  }

  void filter_by_channel(const RecursionTile& tile, const RecursionShape& shape) {
    const RecursionBatches batches =
        recursion_batches(*filter_, shape, executor_->pool().threads());
    const PanelLayout layout = layout_for(tile.window, batches.frames);
    const std::size_t values =
        (scratch_states * panel_filter_.state_size()) +
        (divide_up(std::min(batches.channels, channels_), lanes_) * layout.stride);
    const auto run_task = [&](std::size_t task, std::size_t thread, void* scratch) {
      const std::size_t first = task * batches.task_channels;
      const std::size_t end = std::min(first + batches.task_channels, channels_);
      // Interleaved samples are gone through frame by frame, and planar ones row by row.
      const std::size_t width = shape.is_interleaved ? end - first : batches.channels;
      for (std::size_t left = first; left < end; left += width) {
        const ChannelRange strip{left, std::min(width, end - left)};
        for (std::size_t done = 0; done < tile.length(); done += batches.frames) {
          const RecursionTile batch = tile.slice(done, batches.frames);
          PacedPrefetch prefetch =
              prefetch_of(tile.slice(done + batches.frames, batches.frames), strip);
          for (std::size_t i = 0; i < strip.count; i += batches.channels) {
            filter_batch(batch, {left + i, std::min(batches.channels, strip.count - i)}, layout,
                         {thread, static_cast<Real*>(scratch), prefetch});
          }
        }
      }
    };
    executor_->run(divide_up(channels_, batches.task_channels), values * sizeof(Real), run_task);
  }

  // With a look-ahead, a batch is too long to wait in the cache.
  [[nodiscard]] PacedPrefetch prefetch_of(const RecursionTile& next,
                                          ChannelRange strip) const noexcept {
    if (filter_->look_ahead > 0 || next.length() == 0) return {};
    const Samples in =
        next.window.block.slice_frames(next.frames.first - next.window.block_start, next.length());
    const auto lines = [&](const Samples& samples) {
      return divide_up(PacedPrefetch::frames * lanes_ * size_of(samples.type), cache_line);
    };
    return {{Lookahead(strip.of(in)), Lookahead(strip.of(next.out))}, lines(in), lines(next.out)};
  }

  // What a thread works with.
  struct Task {
    std::size_t thread;
    Real* scratch;
    PacedPrefetch& prefetch;
  };

  void filter_batch(const RecursionTile& tile, ChannelRange channels, PanelLayout layout,
                    Task task) {
    const std::size_t state_size = panel_filter_.state_size();
    Real* const old_state = task.scratch;
    const Strands<Real> panels{task.scratch + (scratch_states * state_size) + layout.origin,
                               layout.stride, Form::panel};
    RunPart part = surroundings(tile);
    if (!part.ends) part.before = 0;
    gather(tile, part, channels, panels);

    Real* panel = panels.data;
    for (std::size_t i = 0; i < channels.count; i += lanes_, panel += panels.stride) {
      const ChannelRange own{channels.first + i, std::min(lanes_, channels.count - i)};
      Real* const state = state_of_panel(own.first);
      std::copy_n(state, state_size, old_state);
      RunPart gapless = part;
      gapless.starts = (panel_filter_.running_lanes(state) & first_lanes(own.count)).none();
      if (gapless.starts) gapless.before = 0;
      const LaneSet with_gaps =
          ~panel_filter_.filter_run(gapless, panel, state, old_state + state_size, task.prefetch) &
          first_lanes(own.count);
      if (with_gaps.any()) filter_again(tile, own, with_gaps, panel, task);
    }
    if (tile.out.frames > 0)
      converter_.scatter(panels, channels.of(tile.out), channels.first, task.thread);
  }

  // For those lanes of a panel that have gaps. The task's scratch starts with their old state.
  void filter_again(const RecursionTile& tile, ChannelRange channels, LaneSet lanes, Real* results,
                    Task task) {
    Real* const state = state_of_panel(channels.first);
    for (std::size_t i = 0; i < panel_filter_.state_size(); i += lanes_) {
      for (std::size_t lane = 0; lane < lanes_; ++lane) {
        if (lanes[lane]) state[i + lane] = task.scratch[i + lane];
      }
    }
    const RunPart whole = surroundings(tile);
    const std::size_t work_size = panel_filter_.work_size(whole);
    AlignedBuffer& memory = gap_memory_[task.thread];
    memory.reserve((work_size + ((whole.before + whole.frames + whole.after) * lanes_)) *
                   sizeof(Real));
    Real* const samples = memory.as<Real>() + work_size + (whole.before * lanes_);
    gather(tile, whole, channels, {samples, 0, Form::panel});
    panel_filter_.filter_between_gaps(whole, lanes, samples, results, state, memory.as<Real>());
  }

  // For few channels, whose runs have started. Each is cut into overlapping pieces, one for each
  // lane. The first goes on from the channel's state, and the others have run in by the end of the
  // one before. Returns false, with nothing changed, if there is a gap.
  bool filter_in_lanes(const RecursionTile& tile, std::size_t stretch) {
    const RunPart piece{.frames = run_in_ + stretch,
                        .after = filter_->goes_backward() ? filter_->look_ahead : 0};
    const std::size_t stride = row_stride(tile.length() + piece.after, sizeof(Real));
    const std::size_t state_size = panel_filter_.state_size();
    const std::size_t panel_size = (piece.frames + piece.after) * lanes_;
    lane_memory_.reserve(((scratch_states * state_size) + panel_size + (channels_ * stride)) *
                         sizeof(Real));
    Real* const new_state = lane_memory_.as<Real>();
    Real* const state = new_state + state_size;
    Real* const panel = new_state + (scratch_states * state_size);
    const Strands<Real> rows{panel + panel_size, stride};
    gather(tile, {.after = piece.after}, {0, channels_}, rows);

    PacedPrefetch nothing;
    std::copy_n(state_of_panel(0), state_size, new_state);
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      Real* const row = rows.data + (channel * stride);
      const Samples pieces =
          Samples::rows(row, sample_type_of<Real>, lanes_, piece.frames + piece.after, stretch);
      converter_.gather(pieces, 0, {panel, 0, Form::panel});
      panel_filter_.settle(panel, state);
      for (std::size_t i = 0; i < state_size; i += lanes_) state[i] = new_state[i + channel];
      if (panel_filter_.filter_run(piece, panel, state, state + state_size, nothing) !=
          first_lanes(lanes_)) {
        return false;
      }
      for (std::size_t i = 0; i < state_size; i += lanes_)
        new_state[i + channel] = state[i + lanes_ - 1];
      for (std::size_t frame = 0; frame < run_in_; ++frame) row[frame] = panel[frame * lanes_];
      converter_.scatter({panel + (run_in_ * lanes_), 0, Form::panel},
                         pieces.slice_frames(run_in_, stretch), 0, 0);
    }
    std::copy_n(new_state, state_size, state_of_panel(0));
    if (tile.out.frames > 0) converter_.scatter(rows, tile.out, 0, 0);
    return true;
  }

  const IirFilter* filter_;
  schedule::CpuExecutor* executor_;
  std::unique_ptr<Converter> to_rows_;  // Rows have the working precision, and panels the state's.
  CpuConverter<Real> converter_;
  std::size_t channels_;
  std::size_t lanes_;
  PanelFilter<Real> panel_filter_;
  std::size_t run_in_;
  std::size_t state_values_;
  AlignedBuffer state_;
  std::vector<AlignedBuffer> gap_memory_;  // For each thread.
  AlignedBuffer lane_memory_;
};

}  // namespace

std::unique_ptr<Recursion> make_recursion(const IirFilter& filter, const Binding& binding) {
  return with_real_type(filter.state_type(binding.conversion.real),
                        [&]<class Real>(Real) -> std::unique_ptr<Recursion> {
                          return std::make_unique<CpuRecursion<Real>>(filter, binding);
                        });
}

}  // namespace firth::dsp::cpu
