#include "dsp/stages/reference/common_reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "base/hash.hpp"
#include "base/sample_dispatch.hpp"
#include "dsp/stages/reference/kernels.hpp"
#include "reference.cl.hpp"

namespace firth::dsp {
namespace {

constexpr double operations_for_a_median = 8;
constexpr double operations_for_a_mean = 2;

// The channels of all groups, one group after another, and what kernels need to know of each.
struct Groups {
  std::vector<std::size_t> starts{0};  // Of each group, and then the end of the last.
  std::vector<std::int32_t> channels;
  std::vector<double> weights;  // Each channel's gain over the greatest in its group.
  std::vector<double> inverse_weights;

  [[nodiscard]] std::size_t count() const noexcept { return starts.size() - 1; }
  [[nodiscard]] std::size_t size(std::size_t group) const {
    return starts[group + 1] - starts[group];
  }
};

// The kernel takes neighbouring rows, in any order. So rows are swapped until each group's are
// neighbours, which for one group and one bad channel is one swap, and afterwards swapped back.
template <class Real>
class CpuReference final : public CpuFrameKernel {
 public:
  CpuReference(const Groups& groups, std::size_t channels, cpu::ReferenceKernel<Real> kernel)
      : groups_(&groups), kernel_(kernel) {
    std::vector<std::size_t> entry_at(channels, groups.channels.size());  // For each row.
    for (std::size_t entry = 0; entry < groups.channels.size(); ++entry) {
      entry_at[groups.channels[entry]] = entry;
    }
    for (std::size_t group = 0; group < groups.count(); ++group) {
      const std::size_t end = groups.starts[group + 1];
      const auto belongs = [&](std::size_t row) {
        return groups.starts[group] <= entry_at[row] && entry_at[row] < end;
      };
      for (std::size_t row = groups.starts[group], stray = end; row < end; ++row) {
        if (!belongs(row)) {
          while (!belongs(stray)) ++stray;
          std::swap(entry_at[row], entry_at[stray]);
          swaps_.emplace_back(row, stray);
        }
        weights_.push_back(static_cast<Real>(groups.weights[entry_at[row]]));
        inverse_weights_.push_back(static_cast<Real>(groups.inverse_weights[entry_at[row]]));
      }
    }
  }

  [[nodiscard]] std::size_t work_bytes(std::size_t /*frames*/) const noexcept override {
    return round_up(weights_.size(), cpu::reference_work_multiple) * cache_line;
  }

  void run(const Samples& /*in*/, const Samples& rows, void* work,
           cpu::Upcoming& upcoming) const override {
    const auto stride = static_cast<std::size_t>(rows.channel_stride);
    Real* const data = static_cast<Real*>(rows.host);
    const auto swap_rows = [&](std::pair<std::size_t, std::size_t> both) {
      Real* const first = data + (both.first * stride);
      std::swap_ranges(first, first + rows.frames, data + (both.second * stride));
    };
    std::for_each(swaps_.begin(), swaps_.end(), swap_rows);
    for (std::size_t group = 0; group < groups_->count(); ++group) {
      const std::size_t first = groups_->starts[group];
      kernel_({data + (first * stride), stride, groups_->size(group), rows.frames, &weights_[first],
               &inverse_weights_[first], static_cast<Real*>(work), &upcoming});
    }
    std::for_each(swaps_.rbegin(), swaps_.rend(), swap_rows);
  }

 private:
  const Groups* groups_;
  cpu::ReferenceKernel<Real> kernel_;
  std::vector<std::pair<std::size_t, std::size_t>> swaps_;
  std::vector<Real> weights_;  // These two are in the order of the swapped rows.
  std::vector<Real> inverse_weights_;
};

// Similar numbers of channels share a program.
std::size_t rounded_channels(const Groups& groups) {
  std::size_t largest = 32;
  for (std::size_t i = 0; i < groups.count(); ++i) largest = std::max(largest, groups.size(i));
  largest = std::min<std::size_t>(largest, 8192);
  return round_up(largest, std::max<std::size_t>(std::bit_ceil(largest) / 4, 32));
}

// A work-group has 16 frames, or 64 bytes of each float32 row, unless its registers could not hold
// them. With more, it would wait longer for the last of its medians.
std::size_t frames_for(std::size_t channels) {
  constexpr std::size_t most_held_samples = 32 << 10;
  return std::min<std::size_t>(most_held_samples / std::bit_ceil(channels), 16);
}

opencl::GroupProgram build_reference(const opencl::KernelContext& context, std::size_t channels) {
  return context.build_for_group(kernels::reference,
                                 std::clamp<std::size_t>(std::bit_ceil(channels) / 2, 32, 512),
                                 {{"CHANNELS", channels}, {"MOST_FRAMES", frames_for(channels)}});
}

class OpenClReference final : public OpenClFrameKernel {
 public:
  OpenClReference(const Groups& groups, std::size_t channels, Statistic statistic,
                  const opencl::KernelContext& context)
      : groups_(&groups),
        has_every_channel_(groups.channels.size() == channels),
        queue_(context.queue()),
        built_(build_reference(context, rounded_channels(groups))),
        frames_per_work_group_(std::min(built_.group, frames_for(rounded_channels(groups)))),
        kernel_(built_.program.kernel(statistic == Statistic::median ? "subtract_median"
                                                                     : "subtract_mean")),
        channels_(context.executor().context().upload(groups.channels)),
        weights_(context.upload(groups.weights)),
        inverse_weights_(context.upload(groups.inverse_weights)) {}

  [[nodiscard]] bool writes_every_row() const noexcept override { return has_every_channel_; }

  // Its stores are then far apart, but for a live block they take less time than another launch.
  [[nodiscard]] bool writes_interleaved(const Samples& out) const override {
    constexpr std::size_t most_channels = 512;
    constexpr std::size_t most_frames = 128;
    return has_every_channel_ && out.channels <= most_channels && out.frames <= most_frames;
  }

  void run(const Samples& in, const Samples& out) override {
    const std::size_t work_groups = divide_up(out.frames, frames_per_work_group_);
    for (std::size_t group = 0; group < groups_->count(); ++group) {
      const KernelFrames shape{.in_offset = in.offset,
                               .in_stride = in.channel_stride,
                               .out_offset = out.offset,
                               .out_stride = out.channel_stride,
                               .out_frame_stride = out.frame_stride,
                               .first = static_cast<std::int32_t>(groups_->starts[group]),
                               .channels = static_cast<std::int32_t>(groups_->size(group)),
                               .frames = static_cast<std::int32_t>(out.frames)};
      kernel_(queue_, {.global = work_groups * built_.group, .group = built_.group}, shape,
              *in.buffer, *out.buffer, channels_, weights_, inverse_weights_);
    }
  }

 private:
  // As Shape in reference.cl.
  struct KernelFrames {
    std::int64_t in_offset, in_stride;
    std::int64_t out_offset, out_stride, out_frame_stride;
    std::int32_t first, channels;
    std::int32_t frames;
    std::int32_t unused = 0;
  };

  const Groups* groups_;
  bool has_every_channel_;
  Queue queue_;
  opencl::GroupProgram built_;
  std::size_t frames_per_work_group_;
  Kernel kernel_;
  Buffer<std::int32_t> channels_;
  RawBuffer weights_;
  RawBuffer inverse_weights_;
};

class CommonReference final : public FrameOperation {
 public:
  CommonReference(Statistic statistic, Groups groups, std::size_t channels)
      : statistic_(statistic), groups_(std::move(groups)), channels_(channels) {}

  [[nodiscard]] std::size_t out_channels() const noexcept override { return channels_; }
  [[nodiscard]] bool works_in_place() const noexcept override { return true; }

  [[nodiscard]] double gain() const noexcept override {
    return std::abs(
        std::ranges::max(groups_.inverse_weights, {}, [](double x) { return std::abs(x); }));
  }

  [[nodiscard]] double operations_per_frame() const noexcept override {
    return static_cast<double>(groups_.channels.size()) *
           (statistic_ == Statistic::median ? operations_for_a_median : operations_for_a_mean);
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    std::vector<double> values(groups_.starts.begin(), groups_.starts.end());
    values.insert(values.end(), groups_.channels.begin(), groups_.channels.end());
    return hash_values(statistic_ == Statistic::median ? "median" : "mean", values) ^
           hash_rounded("weights", groups_.weights);
  }

  [[nodiscard]] std::unique_ptr<CpuFrameKernel> bind(const schedule::CpuExecutor& executor,
                                                     SampleType real) const override {
    return with_real_type(real, [&]<class Real>(Real) -> std::unique_ptr<CpuFrameKernel> {
      return std::make_unique<CpuReference<Real>>(
          groups_, channels_, cpu::select_reference_kernel<Real>(statistic_, executor));
    });
  }

  [[nodiscard]] std::unique_ptr<OpenClFrameKernel> bind(
      const opencl::KernelContext& context) const override {
    return std::make_unique<OpenClReference>(groups_, channels_, statistic_, context);
  }

 private:
  Statistic statistic_;
  Groups groups_;
  std::size_t channels_;
};

}  // namespace

FrameOperationPointer make_common_reference(Statistic statistic,
                                            const std::vector<std::vector<std::size_t>>& groups,
                                            std::span<const double> gains) {
  Groups all;
  for (const std::vector<std::size_t>& group : groups) {
    // Only the ratios matter. This way equal gains are exact, and no weighted sample overflows.
    double greatest = 0;
    for (const std::size_t channel : group) greatest = std::max(greatest, std::abs(gains[channel]));
    for (const std::size_t channel : group) {
      all.channels.push_back(static_cast<std::int32_t>(channel));
      all.weights.push_back(gains[channel] / greatest);
      all.inverse_weights.push_back(greatest / gains[channel]);
    }
    all.starts.push_back(all.channels.size());
  }
  return std::make_shared<CommonReference>(statistic, std::move(all), gains.size());
}

}  // namespace firth::dsp
