#include "dsp/stages/fill/fill_stage.hpp"

#include <algorithm>
#include <cmath>

#include "base/hash.hpp"
#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/rows/row_queue.hpp"

namespace firth::dsp {
namespace {

struct SignalEnds {
  bool starts;
  bool ends;
};

// Fills the runs that end from sample `first` of a row on. One that reaches an end of the row is
// left, unless that is an end of the signal.
template <class Real>
void fill_short_runs(std::span<Real> row, std::size_t first, std::size_t longest, SignalEnds has) {
  const auto is_there = [](Real value) { return std::isfinite(value); };
  auto start = row.begin() + static_cast<std::ptrdiff_t>(first);
  while (start != row.begin() && !is_there(start[-1])) --start;
  for (auto end = start; (start = std::find_if_not(end, row.end(), is_there)) != row.end();) {
    end = std::find_if(start, row.end(), is_there);
    const bool is_first = start == row.begin();
    const bool is_last = end == row.end();
    const auto length = static_cast<std::size_t>(end - start);
    if (length > longest || length == row.size()) continue;
    if ((is_first && !has.starts) || (is_last && !has.ends)) continue;
    const double left = is_first ? *end : start[-1];
    const double right = is_last ? left : *end;
    for (std::size_t i = 1; i <= length; ++i) {
      const double share = static_cast<double>(i) / static_cast<double>(length + 1);
      *start++ = static_cast<Real>(std::lerp(left, right, share));
    }
  }
}

// The queue has the frames that are held back, and one before them for a line to start from.
class BoundFill final : public BoundStage {
 public:
  BoundFill(const Stage& stage, std::size_t longest, const Binding& binding)
      : stage_(&stage),
        longest_(longest),
        converter_(make_converter(binding.executor, binding.conversion)),
        queue_(binding.executor, *converter_, stage.in_channels()) {}

  void start_at(std::uint64_t output) override {
    first_input_ = stage_->first_input(output);
    queue_.clear();
  }

  void process(std::uint64_t position, const Samples& in, const Samples& out) override {
    const std::uint64_t end = position + in.frames;
    converter_->copy(in, queue_.push(in.frames));
    const Samples rows = queue_.frames();
    fill(in.frames, {.starts = rows.frames == end, .ends = false});
    if (out.frames > 0) {
      converter_->copy(rows.last_frames(longest_ + out.frames).slice_frames(0, out.frames), out);
    }
    queue_.pop(rows.frames - kept_at(end));
  }

  void finish(std::uint64_t frames, const Samples& out) override {
    if (out.frames == 0) return;
    fill(0, {.starts = queue_.frames().frames == frames, .ends = true});
    converter_->copy(queue_.frames().last_frames(out.frames), out);
  }

  void save(std::uint64_t /*position*/, std::vector<double>& state) override {
    converter_->save(queue_.frames(), state);
  }

  void restore(std::uint64_t position, std::span<const double>& state) override {
    converter_->restore(state, queue_.push(kept_at(position)));
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_->collect_counts(totals);
  }

 private:
  [[nodiscard]] std::size_t kept_at(std::uint64_t position) const noexcept {
    return std::min<std::uint64_t>(position - first_input_, longest_ + 1);
  }

  void fill(std::size_t new_frames, SignalEnds has) const {
    const Samples rows = queue_.frames();
    with_real_type(rows.type, [&]<class Real>(Real) {
      for (std::size_t channel = 0; channel < rows.channels; ++channel) {
        fill_short_runs(std::span(cpu::rows_from<Real>(rows, channel).data, rows.frames),
                        rows.frames - new_frames, longest_, has);
      }
    });
  }

  const Stage* stage_;
  std::size_t longest_;
  std::unique_ptr<Converter> converter_;
  RowQueue queue_;
  std::uint64_t first_input_ = 0;
};

class FillStage final : public Stage {
 public:
  FillStage(std::size_t channels, std::size_t longest)
      : Stage(channels, channels), longest_(longest) {}

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept override {
    return inputs - std::min(inputs, longest_);
  }

  [[nodiscard]] std::uint64_t first_input(std::uint64_t output) const noexcept override {
    return output - std::min(output, longest_);
  }

  [[nodiscard]] StageCost cost() const noexcept override {
    const double each = 2 * operations_to_move_a_sample * static_cast<double>(in_channels());
    return {schedule::Regime::direct, each, each};
  }

  [[nodiscard]] std::uint64_t kept_samples() const noexcept override {
    return in_channels() * (longest_ + 1);
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    return hash_values("fill", std::vector<std::uint64_t>{longest_});
  }

  [[nodiscard]] bool runs_on_opencl() const noexcept override { return false; }

 private:
  [[nodiscard]] std::unique_ptr<BoundStage> make_bound(const Binding& binding) const override {
    return std::make_unique<BoundFill>(*this, longest_, binding);
  }

  std::uint64_t longest_;
};

}  // namespace

StagePointer make_fill_stage(std::size_t channels, std::size_t longest) {
  return std::make_shared<FillStage>(channels, longest);
}

}  // namespace firth::dsp
