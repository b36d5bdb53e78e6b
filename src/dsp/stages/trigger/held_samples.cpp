#include "dsp/stages/trigger/held_samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/hash.hpp"
#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/trigger/change_queue.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

// A queue that is started this many outputs early has come to the state of one that saw the whole
// signal, unless changes have come too quickly to be kept for all that time.
constexpr std::uint64_t outputs_to_settle = 64;

// Output j is written as soon as the inputs before end_of(j) have come.
struct Grid {
  std::uint64_t up;
  std::uint64_t down;
  bool takes_nearest;  // Otherwise it takes all the inputs before the time of the next output.

  [[nodiscard]] std::uint64_t end_of(std::uint64_t output) const noexcept {
    if (takes_nearest) return (((2 * output * down) + up) / (2 * up)) + 1;
    return divide_up((output + 1) * down, up);
  }

  [[nodiscard]] std::uint64_t outputs_in_all(std::uint64_t inputs) const noexcept {
    return divide_up(inputs * up, down);
  }

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept {
    if (!takes_nearest || inputs == 0) return inputs * up / down;
    return divide_up(((2 * inputs) - 1) * up, 2 * down);
  }
};

class HeldSamples final : public Stage {
 public:
  HeldSamples(std::size_t channels, Grid own_grid, std::vector<std::size_t> own_sources,
              std::shared_ptr<LostChanges> own_lost)
      : Stage(channels, channels),
        grid(own_grid),
        sources(std::move(own_sources)),
        lost(std::move(own_lost)) {}

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept override {
    return grid.outputs_after(inputs);
  }
  [[nodiscard]] std::uint64_t outputs_in_all(std::uint64_t inputs) const noexcept override {
    return grid.outputs_in_all(inputs);
  }
  [[nodiscard]] std::uint64_t first_input(std::uint64_t output) const noexcept override {
    const std::uint64_t early = grid.takes_nearest ? 1 : outputs_to_settle;
    return output <= early ? 0 : grid.end_of(output - early - 1) - 1;
  }
  [[nodiscard]] StageCost cost() const noexcept override {
    const double operations = 4 * operations_to_move_a_sample * static_cast<double>(in_channels());
    return {schedule::Regime::direct, operations, operations};
  }
  [[nodiscard]] bool runs_on_opencl() const noexcept override { return false; }
  [[nodiscard]] std::uint64_t fingerprint() const override {
    return hash_values(grid.takes_nearest ? "nearest" : "triggers",
                       std::vector<std::uint64_t>{in_channels(), grid.up, grid.down});
  }

  Grid grid;
  std::vector<std::size_t> sources;
  std::shared_ptr<LostChanges> lost;

 private:
  [[nodiscard]] std::unique_ptr<BoundStage> make_bound(const Binding& binding) const override;
};

// A queue holds the bits of doubles, which every working precision fits.
template <class Real>
class BoundHeldSamples final : public BoundStage {
 public:
  BoundHeldSamples(const HeldSamples& stage, const Binding& binding)
      : stage_(&stage),
        grid_(stage.grid),
        executor_(&binding.executor),
        converter_(binding.executor.host(), binding.conversion),
        queues_(stage.in_channels()) {}

  void start_at(std::uint64_t /*output*/) override { std::ranges::fill(queues_, ChangeQueue{}); }

  void process(std::uint64_t position, const Samples& in, const Samples& out) override {
    const Samples rows = executor_->rows(in_rows_, sample_type_of<Real>, in.channels, in.frames);
    converter_.copy(in, rows);
    write(position, rows, grid_.outputs_after(position + in.frames), out);
  }

  void finish(std::uint64_t frames, const Samples& out) override {
    write(frames, {}, grid_.outputs_in_all(frames), out);
    for (std::size_t channel = 0; channel < queues_.size(); ++channel) {
      report(channel, queues_[channel].lost_at_end());
    }
  }

  void save(std::uint64_t /*position*/, std::vector<double>& state) override {
    for (const ChangeQueue& queue : queues_) {
      state.push_back(static_cast<double>(queue.count));
      for (const std::uint64_t bits : {queue.last_in, queue.last_out, queue.level_before}) {
        state.push_back(std::bit_cast<double>(bits));
      }
      for (const std::uint64_t bits : queue.waiting) state.push_back(std::bit_cast<double>(bits));
    }
  }

  void restore(std::uint64_t /*position*/, std::span<const double>& state) override {
    const auto next = [&] { return take_values(state, 1).front(); };
    for (ChangeQueue& queue : queues_) {
      queue.count = std::min(static_cast<std::size_t>(next()), queue.waiting.size());
      for (std::uint64_t* bits : {&queue.last_in, &queue.last_out, &queue.level_before}) {
        *bits = std::bit_cast<std::uint64_t>(next());
      }
      for (std::uint64_t& bits : queue.waiting) bits = std::bit_cast<std::uint64_t>(next());
    }
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_.collect_counts(totals);
  }

 private:
  // Takes the rows `in`, and computes the outputs up to `end`, of which the last go to `out`.
  void write(std::uint64_t position, const Samples& in, std::uint64_t end, const Samples& out) {
    const std::uint64_t first = grid_.outputs_after(position);
    const Samples results =
        executor_->rows(out_rows_, sample_type_of<Real>, queues_.size(), end - first);
    for (std::size_t channel = 0; channel < queues_.size(); ++channel) {
      ChangeQueue& queue = queues_[channel];
      const Real* const values = in.frames == 0 ? nullptr : cpu::rows_from<Real>(in, channel).data;
      std::size_t taken = 0;
      std::uint64_t lost = 0;
      const auto take_until = [&](std::size_t count) {
        if (grid_.takes_nearest) taken = std::max(taken, count - std::min<std::size_t>(count, 1));
        for (; taken < count; ++taken) {
          const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(values[taken]));
          grid_.takes_nearest ? queue.last_in = bits : lost += queue.add(bits);
        }
      };
      Real* result = cpu::rows_from<Real>(results, channel).data;
      for (std::uint64_t output = first; output < end; ++output) {
        take_until(std::min<std::uint64_t>(grid_.end_of(output) - position, in.frames));
        *result++ = static_cast<Real>(
            std::bit_cast<double>(grid_.takes_nearest ? queue.last_in : queue.next_output()));
      }
      take_until(in.frames);
      report(channel, lost);
    }
    converter_.copy(results.last_frames(out.frames), out);
  }

  void report(std::size_t channel, std::uint64_t lost) const {
    if (lost > 0) stage_->lost->add(stage_->sources[channel], lost);
  }

  const HeldSamples* stage_;
  Grid grid_;
  schedule::Executor* executor_;
  cpu::CpuConverter<Real> converter_;
  std::vector<ChangeQueue> queues_;
  schedule::Memory in_rows_;
  schedule::Memory out_rows_;
};

std::unique_ptr<BoundStage> HeldSamples::make_bound(const Binding& binding) const {
  return with_real_type(binding.conversion.real,
                        [&]<class Real>(Real) -> std::unique_ptr<BoundStage> {
                          return std::make_unique<BoundHeldSamples<Real>>(*this, binding);
                        });
}

}  // namespace

void LostChanges::add(std::size_t channel, std::uint64_t changes) {
  counts_[channel] += changes;
  if (!is_refused_) return;
  throw Error(
      fmt::format("trigger channel {} changes too quickly for the new rate to keep its "
                  "codes; lower the rate less, or leave the channel out",
                  channel));
}

StagePointer make_nearest_stage(std::size_t channels, std::uint64_t up, std::uint64_t down) {
  return std::make_shared<HeldSamples>(channels, Grid{up, down, true}, std::vector<std::size_t>{},
                                       nullptr);
}

StagePointer make_trigger_stage(std::vector<std::size_t> sources, std::uint64_t up,
                                std::uint64_t down, std::shared_ptr<LostChanges> lost) {
  const std::size_t channels = sources.size();
  return std::make_shared<HeldSamples>(channels, Grid{up, down, false}, std::move(sources),
                                       std::move(lost));
}

}  // namespace firth::dsp
