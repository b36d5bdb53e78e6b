#include "dsp/stages/destripe/destripe_stage.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/hash.hpp"
#include "dsp/rows/row_queue.hpp"
#include "dsp/stages/destripe/destriper.hpp"

namespace firth::dsp {
namespace {

DestripeDesign design_destriping(FrameOperationPointer stripes, std::size_t half_window) {
  // With this many runs in half a window, levels are good to about 0.1%.
  constexpr std::size_t least_runs = 16;
  constexpr std::size_t longest_run = 64;  // A run of a whole probe then fits the cache.
  const std::size_t run =
      std::bit_floor(std::clamp<std::size_t>(half_window / least_runs, 1, longest_run));
  const std::size_t reach = divide_up(half_window, run);
  DestripeDesign design{.run = run, .stripes = std::move(stripes)};
  const auto frames = [](std::size_t count) { return static_cast<double>(count); };
  for (std::size_t k = 0; k < 2 * reach; ++k) {
    const double middle = frames(k * run) + (frames(run - 1) / 2) - frames(reach * run);
    const double angle = std::numbers::pi * std::min(std::abs(middle) / frames(half_window), 1.0);
    design.window.push_back((1 + std::cos(angle)) / 2 / frames(half_window));
  }
  return design;
}

// A run is due once the `reach` runs after it have come. Its state is two queues: the samples from
// the first run that is not yet due, and the sums of the whole runs from `reach` before that one.
class BoundDestripe final : public BoundStage {
 public:
  BoundDestripe(const DestripeDesign& design, const Binding& binding)
      : run_(design.run),
        reach_(design.window.size() / 2),
        executor_(&binding.executor),
        destriper_(executor_->opencl() != nullptr ? make_opencl_destriper(design, binding)
                                                  : make_cpu_destriper(design, binding)),
        converter_(&destriper_->converter()),
        samples_(*executor_, *converter_, design.stripes->out_channels()),
        sums_(*executor_, *converter_, design.stripes->out_channels()) {}

  // The signal is taken to start with the first input. That spoils only outputs that are not
  // wanted.
  void start_at(std::uint64_t output) override {
    first_run_ = std::max<std::uint64_t>(output / run_, reach_) - reach_;
    samples_.clear();
    sums_.clear();
    converter_->clear(sums_.push(reach_));
  }

  void process(std::uint64_t position, const Samples& in, const Samples& out) override {
    converter_->copy(in, samples_.push(in.frames));
    sum_new_runs();
    const std::size_t due = first_waiting(position + in.frames) - first_waiting(position);
    hand_out(due * run_, out);
    samples_.pop(due * run_);
    sums_.pop(due);
  }

  void finish(std::uint64_t /*frames*/, const Samples& out) override {
    const std::size_t waiting = samples_.frames().frames;
    converter_->clear(samples_.push(round_up(waiting, run_) - waiting));
    sum_new_runs();
    converter_->clear(sums_.push(reach_));
    hand_out(waiting, out);
  }

  void save(std::uint64_t /*position*/, std::vector<double>& state) override {
    converter_->save(samples_.frames(), state);
    converter_->save(sums_.frames(), state);
  }

  void restore(std::uint64_t position, std::span<const double>& state) override {
    const std::size_t waiting = position - (first_waiting(position) * run_);
    converter_->restore(state, samples_.push(waiting));
    sums_.clear();
    converter_->restore(state, sums_.push(reach_ + (waiting / run_)));
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_->collect_counts(totals);
  }

 private:
  // The first run that is not due at `position`.
  [[nodiscard]] std::uint64_t first_waiting(std::uint64_t position) const noexcept {
    return std::max<std::uint64_t>(position / run_, first_run_ + reach_) - reach_;
  }

  void sum_new_runs() {
    const std::size_t summed = sums_.frames().frames - reach_;
    const std::size_t count = (samples_.frames().frames / run_) - summed;
    if (count == 0) return;
    destriper_->sum_runs(samples_.frames().slice_frames(summed * run_, count * run_),
                         sums_.push(count));
  }

  // `out` is for the last of the first `frames` samples that wait.
  void hand_out(std::size_t frames, const Samples& out) {
    if (out.frames == 0) return;
    const std::size_t skipped = (frames - out.frames) / run_;
    const std::size_t runs = divide_up(frames, run_) - skipped;
    const Samples levels =
        executor_->rows(levels_, converter_->conversion().real, out.channels, runs + 1);
    destriper_->smooth(sums_.frames().slice_frames(skipped, runs + (2 * reach_)), levels);
    destriper_->subtract_stripes(samples_.frames().slice_frames(skipped * run_, runs * run_),
                                 levels, (frames - out.frames) % run_, out);
  }

  std::size_t run_;
  std::size_t reach_;  // In runs.
  schedule::Executor* executor_;
  std::unique_ptr<Destriper> destriper_;
  Converter* converter_;
  RowQueue samples_;
  RowQueue sums_;
  schedule::Memory levels_;
  std::uint64_t first_run_ = 0;  // Of this signal's input.
};

class DestripeStage final : public Stage {
 public:
  explicit DestripeStage(DestripeDesign design)
      : Stage(design.stripes->out_channels(), design.stripes->out_channels()),
        design_(std::move(design)),
        held_back_(design_.run * design_.window.size() / 2) {}

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept override {
    return std::max(inputs / design_.run * design_.run, held_back_) - held_back_;
  }

  // The window reaches as far back as ahead.
  [[nodiscard]] std::uint64_t first_input(std::uint64_t output) const noexcept override {
    return outputs_after(output);
  }

  [[nodiscard]] StageCost cost() const noexcept override {
    const double sum = (3 * operations_to_move_a_sample * static_cast<double>(in_channels())) +
                       design_.stripes->operations_per_frame();
    return {schedule::Regime::direct, sum, sum};
  }

  [[nodiscard]] std::uint64_t kept_samples() const noexcept override {
    return 3 * held_back_ * in_channels();
  }

  [[nodiscard]] bool has_inner_stages() const noexcept override { return true; }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    return hash_values(
        "destripe", std::vector<std::uint64_t>{design_.run, hash_rounded("window", design_.window),
                                               design_.stripes->fingerprint()});
  }

 private:
  [[nodiscard]] std::unique_ptr<BoundStage> make_bound(const Binding& binding) const override {
    return std::make_unique<BoundDestripe>(design_, binding);
  }

  DestripeDesign design_;
  std::uint64_t held_back_;  // In frames, besides a run that is not yet whole.
};

}  // namespace

StagePointer make_destripe_stage(FrameOperationPointer stripes, std::size_t half_window) {
  return std::make_shared<DestripeStage>(design_destriping(std::move(stripes), half_window));
}

}  // namespace firth::dsp
