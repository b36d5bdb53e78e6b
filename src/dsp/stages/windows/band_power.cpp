#include "dsp/stages/windows/band_power.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/hash.hpp"
#include "base/option_name.hpp"
#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/windows/power_spectrum.hpp"

namespace firth::dsp {
namespace {

constexpr double longest_welch_seconds = 4;

// For each sample of a segment, and each doubling of its length.
constexpr double welch_operations = 12;

// Samples are handed to a thread in about these numbers, or else it takes longer to wake it.
constexpr std::size_t welch_samples_per_task = std::size_t{1} << 14;

// The bins [first, end) of a segment's spectrum.
struct BinRange {
  std::size_t first;
  std::size_t end;
};

struct WelchPlan {
  std::size_t segment;
  std::size_t step;      // From one segment to the next.
  std::size_t segments;  // In a window.
  std::vector<BinRange> bands;
  std::vector<double> gains;
};

BinRange bins_of(Band band, std::size_t segment, double rate) {
  const double width = rate / static_cast<double>(segment);
  const std::size_t bins = (segment / 2) + 1;
  const auto first_from = [&](double hertz) {
    constexpr double rounding = 1e-9;  // An edge that lies on a bin is not taken to be past it.
    const double bin =
        std::clamp(std::ceil((hertz / width) - rounding), 0.0, static_cast<double>(bins));
    return static_cast<std::size_t>(bin);
  };
  const BinRange range{first_from(band.low), first_from(band.high)};
  if (range.first < range.end) return range;
  if (band.low >= rate / 2) {
    throw RateTooLow(
        fmt::format("the band {:g}-{:g} Hz of {} is past the Nyquist frequency, {:g} Hz", band.low,
                    band.high, option_name("power"), rate / 2));
  }
  throw InvalidArgument(fmt::format(
      "the band {:g}-{:g} Hz of {} lies between the frequencies of the spectrum, which are {:g} Hz "
      "apart; widen it{}",
      band.low, band.high, option_name("power"), width,
      width * longest_welch_seconds > 1.01 ? ", or lengthen the window" : ""));
}

class Welch {
 public:
  Welch(WelchPlan plan, schedule::CpuExecutor& executor)
      : plan_(std::move(plan)), pool_(&executor.pool()) {
    const auto size = static_cast<double>(plan_.segment);
    for (std::size_t i = 0; i < plan_.segment; ++i) {
      hann_.push_back((1 - std::cos(2 * std::numbers::pi * static_cast<double>(i) / size)) / 2);
    }
    scale_ = 1 / (size * static_cast<double>(plan_.segments) *
                  std::inner_product(hann_.begin(), hann_.end(), hann_.begin(), 0.0));
    while (threads_.size() < executor.most_threads()) threads_.emplace_back(plan_);
  }

  template <class Real>
  void measure(const Samples& rows, std::span<const std::size_t> starts, const Samples& results) {
    const std::size_t all = rows.channels * starts.size();
    const std::size_t share = divide_up(welch_samples_per_task, plan_.segment * plan_.segments);
    pool_->run(divide_up(all, share), [&](std::size_t task, std::size_t thread) {
      Work& work = threads_[thread];
      for (std::size_t i = task * share; i < std::min(all, (task + 1) * share); ++i) {
        const std::size_t channel = i / starts.size();
        const std::size_t window = i % starts.size();
        sum_segments(cpu::rows_from<Real>(rows, channel).data + starts[window], work);
        const double scale = scale_ * plan_.gains[channel] * plan_.gains[channel];
        for (std::size_t band = 0; band < work.sums.size(); ++band) {
          cpu::rows_from<Real>(results, (channel * work.sums.size()) + band).data[window] =
              static_cast<Real>(work.sums[band] * scale);
        }
      }
    });
  }

 private:
  struct Work {
    explicit Work(const WelchPlan& plan) : spectrum(plan.segment), sums(plan.bands.size()) {}

    PowerSpectrum spectrum;
    std::vector<double> sums;
  };

  template <class Real>
  void sum_segments(const Real* window, Work& work) const {
    std::ranges::fill(work.sums, 0);
    const std::span<double> signal = work.spectrum.signal();
    for (std::size_t segment = 0; segment < plan_.segments; ++segment) {
      const Real* const values = window + (segment * plan_.step);
      const double mean =
          std::accumulate(values, values + signal.size(), 0.0) / static_cast<double>(signal.size());
      for (std::size_t i = 0; i < signal.size(); ++i) signal[i] = (values[i] - mean) * hann_[i];
      work.spectrum.transform();
      for (std::size_t band = 0; band < work.sums.size(); ++band) {
        work.sums[band] += one_sided_sum(work.spectrum, plan_.bands[band]);
      }
    }
  }

  // Each bin but those at 0 Hz and at the Nyquist frequency has a twin at a negative frequency.
  [[nodiscard]] double one_sided_sum(const PowerSpectrum& spectrum, BinRange bins) const noexcept {
    return spectrum.sum(bins.first, bins.end) +
           spectrum.sum(std::max<std::size_t>(bins.first, 1),
                        std::min(bins.end, divide_up(plan_.segment, 2)));
  }

  WelchPlan plan_;
  ThreadPool* pool_;
  std::vector<double> hann_;
  double scale_;
  std::deque<Work> threads_;
};

}  // namespace

std::size_t welch_segment(std::size_t window_frames, double rate) {
  const double longest = std::max(std::round(longest_welch_seconds * rate), 2.0);
  return static_cast<std::size_t>(std::min(longest, static_cast<double>(window_frames)));
}

WindowFeatures band_power(std::span<const Band> bands, std::vector<double> gains,
                          std::size_t window_frames, double rate) {
  const std::size_t segment = welch_segment(window_frames, rate);
  const std::size_t step = segment - (segment / 2);
  WelchPlan plan{segment, step, ((window_frames - segment) / step) + 1, {}, std::move(gains)};
  std::vector<std::uint64_t> marks{segment, hash_rounded("gains", plan.gains)};
  for (const Band band : bands) {
    plan.bands.push_back(bins_of(band, segment, rate));
    marks.insert(marks.end(), {plan.bands.back().first, plan.bands.back().end});
  }
  const auto samples = static_cast<double>(plan.gains.size() * plan.segments * segment);
  return {plan.gains.size() * bands.size(),
          samples * welch_operations * std::log2(static_cast<double>(segment)),
          hash_values("power", marks), [plan](schedule::CpuExecutor& executor) -> MeasureWindows {
            return [welch = std::make_shared<Welch>(plan, executor)](
                       const Samples& rows, std::span<const std::size_t> starts,
                       const Samples& results) {
              with_real_type(rows.type, [&]<class Real>(Real) {
                welch->template measure<Real>(rows, starts, results);
              });
            };
          }};
}

}  // namespace firth::dsp
