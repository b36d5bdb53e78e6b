#include "dsp/stages/iir/iir_stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "dsp/chain/on_host.hpp"
#include "dsp/design/response.hpp"
#include "firth/error.hpp"
#include "schedule/opencl_executor.hpp"

namespace firth::dsp {
namespace {

// For Cascade::reach(). The first is for float32, and for two passes, whose bound in float64 is
// 1e-6. The second is for one pass in float64, whose bound is 1e-9.
constexpr double coarse_run_in_error = 1e-6;
constexpr double fine_run_in_error = 1e-10;
constexpr double error_of_figures = 1e-4;

// Each backward pass goes over the look-ahead again, so outputs are written in steps of this part
// of it. However small the blocks are, a frame then costs at most five times what it does in large
// ones.
constexpr std::size_t steps_per_look_ahead = 4;

// In the operations of schedule::Work, for one section in one float32 pass.
constexpr double operations_per_section = 0.6;

// Which input frames each output needs, and so when it can be written.
struct IirTimeline {
  explicit IirTimeline(const IirFilter& filter) noexcept
      : ahead(filter.look_ahead),
        behind(filter.goes_backward() ? filter.reflection : 0),
        step(filter.goes_backward() ? divide_up(ahead, steps_per_look_ahead) : 1),
        run_in(std::max<std::uint64_t>(filter.run_in(SampleType::float64), behind)) {}

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept {
    return round_down(inputs - std::min<std::uint64_t>(inputs, ahead), step);
  }

  [[nodiscard]] std::uint64_t first_input(std::uint64_t output) const noexcept {
    return output - std::min(output, run_in);
  }

  // The most input that a stream remembers.
  [[nodiscard]] std::size_t keep() const noexcept { return behind + ahead + step - 1; }

  std::size_t ahead;
  std::size_t behind;
  std::size_t step;
  std::uint64_t run_in;
};

// A block is read where it lies, and what later blocks need of it is then copied to a ring. A start
// in the middle of a signal is like any other start, and has decayed by the first output.
class BoundIir final : public BoundStage {
 public:
  BoundIir(const IirFilter& filter, const IirTimeline& timeline, const Binding& binding)
      : timeline_(timeline),
        state_values_(filter.cascade.state_size() * binding.conversion.in_channels()),
        recursion_(binding.executor.opencl() != nullptr ? opencl::make_recursion(filter, binding)
                                                        : cpu::make_recursion(filter, binding)),
        ring_(binding.executor.rows(memory_, binding.conversion.real,
                                    binding.conversion.in_channels(), timeline.keep() + 1)) {}

  void start_at(std::uint64_t output) override {
    first_input_ = timeline_.first_input(output);
    recursion_->forget_state();
  }

  void process(std::uint64_t position, const Samples& in, const Samples& out) override {
    InputWindow window = window_at(position);
    window.block = in;
    filter_up_to(window, state_position(window.end()), out);

    const InputWindow next = window_at(window.end());
    const std::uint64_t first_new = std::max(next.first, position);
    next.for_each_piece({first_new, next.end()}, [&](std::size_t before, const Samples& place) {
      recursion_->converter().copy(in.slice_frames(first_new - position + before, place.frames),
                                   place);
    });
  }

  void finish(std::uint64_t frames, const Samples& out) override {
    if (out.frames == 0) return;
    InputWindow window = window_at(frames);
    window.ends_signal = true;
    filter_up_to(window, frames, out);
  }

  void save(std::uint64_t position, std::vector<double>& state) override {
    state.resize(state.size() + state_values_);
    recursion_->read_state(std::span(state).last(state_values_));
    const InputWindow window = window_at(position);
    window.for_each_piece({window.first, position}, [&](std::size_t, const Samples& rows) {
      recursion_->converter().save(rows, state);
    });
  }

  void restore(std::uint64_t position, std::span<const double>& state) override {
    recursion_->write_state(take_values(state, state_values_));
    const InputWindow window = window_at(position);
    window.for_each_piece({window.first, position}, [&](std::size_t, const Samples& rows) {
      recursion_->converter().restore(state, rows);
    });
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    recursion_->collect_counts(totals);
  }

 private:
  // The frame that the forward state stands before, once the input has come to `position`.
  [[nodiscard]] std::uint64_t state_position(std::uint64_t position) const noexcept {
    return std::max(timeline_.outputs_after(position), first_input_);
  }

  // What the ring holds then.
  [[nodiscard]] InputWindow window_at(std::uint64_t position) const noexcept {
    const std::uint64_t next = state_position(position);
    const std::uint64_t first =
        next - std::min<std::uint64_t>(timeline_.behind, next - first_input_);
    return {.ring = ring_, .first = first, .block_start = position};
  }

  // `out` is for the last frames before `end`.
  void filter_up_to(const InputWindow& window, std::uint64_t end, const Samples& out) {
    const std::uint64_t first = state_position(window.block_start);
    const std::uint64_t wanted = end - out.frames;
    if (first < wanted) recursion_->filter(window, {first, wanted}, out.slice_frames(0, 0));
    if (wanted < end) recursion_->filter(window, {wanted, end}, out);
  }

  IirTimeline timeline_;
  std::size_t state_values_;
  std::unique_ptr<Recursion> recursion_;
  schedule::Memory memory_;
  Samples ring_;
  std::uint64_t first_input_ = 0;
};

class IirStage final : public Stage {
 public:
  IirStage(std::size_t channels, IirFilter filter)
      : Stage(channels, channels), filter_(std::move(filter)), timeline_(filter_) {
    const std::vector<double> response = filter_.cascade.impulse_response(
        std::min<std::uint64_t>(filter_.cascade.reach(error_of_figures), max_taps));
    for (const double value : response) gain_of_a_pass_ += std::abs(value);
    delay_of_a_pass_ = energy_centre(response);
  }

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept override {
    return timeline_.outputs_after(inputs);
  }

  [[nodiscard]] std::uint64_t first_input(std::uint64_t output) const noexcept override {
    return timeline_.first_input(output);
  }

  [[nodiscard]] std::size_t overlap() const noexcept override { return timeline_.ahead; }

  [[nodiscard]] double delay() const noexcept override {
    return filter_.goes_backward() ? 0 : delay_of_a_pass_;
  }

  [[nodiscard]] double gain() const noexcept override {
    return gain_of_a_pass_ * (filter_.goes_backward() ? gain_of_a_pass_ : 1);
  }

  [[nodiscard]] StageCost cost() const noexcept override {
    const double pass = operations_per_section * static_cast<double>(filter_.cascade.sections()) *
                        (filter_.cascade.needs_float64() ? 2 : 1);
    const double once = operations_to_move_a_sample + (filter_.goes_backward() ? 2 * pass : pass);
    const double large = once * static_cast<double>(in_channels());
    return {schedule::Regime::direct, large,
            filter_.goes_backward() ? (steps_per_look_ahead + 1) * large : large};
  }

  [[nodiscard]] std::uint64_t kept_samples() const noexcept override {
    return in_channels() * timeline_.keep();
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    return hash_values("iir", std::vector<std::uint64_t>{
                                  hash_rounded("sections", filter_.cascade.coefficients()),
                                  static_cast<std::uint64_t>(filter_.passes),
                                  static_cast<std::uint64_t>(filter_.ends), timeline_.keep()});
  }

 private:
  [[nodiscard]] std::unique_ptr<BoundStage> make_bound(const Binding& binding) const override {
    const schedule::OpenClExecutor* const device = binding.executor.opencl();
    if (device != nullptr && filter_.cascade.needs_float64() && !device->info().float64) {
      return bind_on_host(*this, binding);
    }
    return std::make_unique<BoundIir>(filter_, timeline_, binding);
  }

  IirFilter filter_;
  IirTimeline timeline_;
  double gain_of_a_pass_ = 0;
  double delay_of_a_pass_ = 0;
};

// As SciPy's sosfiltfilt and filtfilt choose it.
std::size_t filtfilt_reflection(const Sections& sections) {
  return 3 * (sections.order() + 1);
}

}  // namespace

IirFilter::IirFilter(const Sections& sections, Passes its_passes, RunEnds its_ends)
    : cascade(sections), passes(its_passes), ends(its_ends) {
  if (ends == RunEnds::reflect) reflection = run_in(SampleType::float64);
  if (ends == RunEnds::filtfilt) reflection = filtfilt_reflection(sections);
  look_ahead = std::max<std::size_t>(reflection, goes_backward() ? run_in(SampleType::float64) : 0);
  if (look_ahead > max_taps) {
    throw InvalidArgument(
        fmt::format("this filter needs to look {} frames ahead, past the limit of {}; raise its "
                    "lowest cut-off, "
                    "or resample the recording first",
                    with_commas(look_ahead), with_commas(max_taps)));
  }
  if (goes_backward() && ends != RunEnds::filtfilt) turnaround = cascade.turnaround();
}

std::uint64_t IirFilter::run_in(SampleType real) const noexcept {
  const bool is_fine = real == SampleType::float64 && !goes_backward();
  return cascade.reach(is_fine ? fine_run_in_error : coarse_run_in_error);
}

RunPart IirFilter::part_at(const InputWindow& window, FrameRange frames) const noexcept {
  const std::uint64_t later = window.end() - frames.end;
  return {.before =
              std::min<std::size_t>(frames.first - window.first, goes_backward() ? reflection : 0),
          .frames = frames.end - frames.first,
          .after = std::min<std::size_t>(later, look_ahead),
          .ends = window.ends_signal && later <= look_ahead};
}

StagePointer make_iir_stage(std::size_t channels, IirFilter filter) {
  return std::make_shared<IirStage>(channels, std::move(filter));
}

}  // namespace firth::dsp
