// The host's side of recursion.cl. Samples of the working precision are used where they lie, in any
// layout, and others go through rows.
#include "dsp/stages/iir/recursion.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/sample_dispatch.hpp"
#include "dsp/rows/batches.hpp"
#include "dsp/rows/opencl_converter.hpp"
#include "recursion.cl.hpp"

namespace firth::dsp::opencl {
namespace {

// Shorter stretches would give more work-items, but each spends a run-in before its own frames.
constexpr std::size_t run_ins_per_item = 2;
constexpr std::size_t least_frames_per_item = 1024;
constexpr std::size_t recursion_group = 64;

// As Tile in recursion.cl.
struct KernelRecursion {
  std::int64_t in_offset, in_channel_stride, in_frame_stride;
  std::int64_t out_offset, out_channel_stride, out_frame_stride;
  std::int32_t channels, first_channel, all_channels;
  std::int32_t before, frames, after;
  std::int32_t ends_signal, has_output;
  std::int32_t stretch, run_in, look_ahead, reflection;
};

// As Cascade there.
std::vector<double> cascade_numbers(const Cascade& cascade) {
  std::vector<double> numbers(cascade.coefficients().begin(), cascade.coefficients().end());
  numbers.insert(numbers.end(), cascade.settled().begin(), cascade.settled().end());
  numbers.push_back(cascade.dc_gain());
  return numbers;
}

class OpenClRecursion final : public Recursion {
 public:
  OpenClRecursion(const IirFilter& filter, const Binding& binding)
      : filter_(&filter),
        context_(*binding.executor.opencl(), binding.conversion.real),
        of_state_(context_.executor(), filter.state_type(context_.real())),
        converter_(context_, binding.conversion),
        channels_(binding.conversion.in_channels()),
        state_values_(channels_ * filter.cascade.state_size()),
        kernel_(context_
                    .build(kernels::recursion,
                           {{"SECTIONS", filter.cascade.sections()},
                            {"ENDS", static_cast<std::size_t>(filter.ends)},
                            {"BACKWARD", filter.goes_backward() ? 1 : 0},
                            {"WIDE_STATE", of_state_.real() == SampleType::float64 ? 1 : 0}})
                    .kernel("recursion")),
        group_(context_.executor().group_size(recursion_group, kernel_)),
        cascade_(of_state_.upload(cascade_numbers(filter.cascade))),
        turnaround_(filter.turnaround.empty() ? cascade_ : of_state_.upload(filter.turnaround)) {
    for (RawBuffer* buffer : {&state_, &next_state_, &waiting_}) {
      context_.executor().reserve(*buffer, state_values_ * size_of(of_state_.real()));
    }
  }

  Converter& converter() noexcept override { return converter_; }

  void filter(const InputWindow& window, FrameRange frames, const Samples& out) override {
    // With its look-ahead and reflection, what waits of a batch is up to three times as long.
    const std::size_t samples = context_.executor().scratch_bytes() / sizeof(double) / 3;
    Batches(channels_, frames.end - frames.first, samples,
            std::max<std::size_t>(run_ins_per_item * filter_->look_ahead, 1))
        .each([&](Batch batch) {
          filter_batch(window, frames.first + batch.frame, batch,
                       out.frames == 0 ? out : batch.of(out));
          if (batch.channel + batch.channels == channels_) std::swap(state_, next_state_);
        });
  }

  void forget_state() override {
    with_real_type(of_state_.real(), [&]<class Real>(Real) {
      context_.queue().fill(state_.as<Real>(), 0, state_values_,
                            std::numeric_limits<Real>::quiet_NaN());
    });
  }

  void read_state(std::span<double> state) override {
    with_real_type(of_state_.real(), [&]<class Real>(Real) {
      std::vector<Real> values(state.size());
      context_.queue().read(state_.as<Real>(), 0, values);
      std::ranges::copy(values, state.begin());
    });
  }

  void write_state(std::span<const double> state) override { of_state_.write(state_, 0, state); }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_.collect_counts(totals);
  }

 private:
  [[nodiscard]] Samples input_of(const InputWindow& window, FrameRange frames, Batch batch) {
    const std::size_t length = frames.end - frames.first;
    const bool needs_no_conversion =
        window.block.type == context_.real() &&
        (window.block.centred || !converter_.conversion().has_baseline);
    if (frames.first >= window.block_start && needs_no_conversion) {
      return window.block.slice_channels(batch.channel, batch.channels)
          .slice_frames(frames.first - window.block_start, length);
    }
    const Samples rows =
        context_.executor().rows(in_memory_, context_.real(), batch.channels, length);
    window.for_each_piece(frames, [&](std::size_t before, const Samples& piece) {
      converter_.copy(piece.slice_channels(batch.channel, batch.channels),
                      rows.slice_frames(before, piece.frames), batch.channel);
    });
    return rows;
  }

  void filter_batch(const InputWindow& window, std::uint64_t first, Batch batch,
                    const Samples& out) {
    const RunPart part = filter_->part_at(window, {first, first + batch.frames});
    const Samples in =
        input_of(window, {first - part.before, first + part.frames + part.after}, batch)
            .slice_frames(part.before, part.frames);
    const bool is_converted = out.frames > 0 && out.type != context_.real();
    const Samples results = is_converted ? context_.executor().rows(out_memory_, context_.real(),
                                                                    batch.channels, batch.frames)
                            : out.frames > 0 ? out
                                             : in;

    const std::size_t run_in =
        std::min<std::uint64_t>(filter_->run_in(context_.real()), part.frames);
    const std::size_t stretch =
        std::min(std::max(run_ins_per_item * run_in, least_frames_per_item), part.frames);
    const std::size_t items = divide_up(part.frames, stretch) * batch.channels;
    if (filter_->goes_backward()) {
      const std::size_t each = stretch + filter_->look_ahead + filter_->reflection;
      context_.executor().reserve(waiting_, items * each * size_of(of_state_.real()));
    }
    const auto count = [](std::size_t value) { return static_cast<std::int32_t>(value); };
    const KernelRecursion tile{.in_offset = in.offset,
                               .in_channel_stride = in.channel_stride,
                               .in_frame_stride = in.frame_stride,
                               .out_offset = results.offset,
                               .out_channel_stride = results.channel_stride,
                               .out_frame_stride = results.frame_stride,
                               .channels = count(batch.channels),
                               .first_channel = count(batch.channel),
                               .all_channels = count(channels_),
                               .before = count(part.before),
                               .frames = count(part.frames),
                               .after = count(part.after),
                               .ends_signal = part.ends ? 1 : 0,
                               .has_output = out.frames > 0 ? 1 : 0,
                               .stretch = count(stretch),
                               .run_in = count(run_in),
                               .look_ahead = count(filter_->look_ahead),
                               .reflection = count(filter_->reflection)};
    kernel_(context_.queue(), {.global = round_up(items, group_), .group = group_}, tile, cascade_,
            turnaround_, *in.buffer, out.frames > 0 ? *results.buffer : waiting_, state_,
            next_state_, waiting_);
    if (is_converted) converter_.copy(results, out, batch.channel);
  }

  const IirFilter* filter_;
  KernelContext context_;
  KernelContext of_state_;  // It has the state's precision.
  OpenClConverter converter_;
  std::size_t channels_;
  std::size_t state_values_;
  Kernel kernel_;
  std::size_t group_;
  RawBuffer cascade_;
  RawBuffer turnaround_;
  RawBuffer state_;
  RawBuffer next_state_;  // The last stretch writes it while the first may still read the other.
  RawBuffer waiting_;     // Forward results, for the backward pass.
  schedule::Memory in_memory_;
  schedule::Memory out_memory_;
};

}  // namespace

std::unique_ptr<Recursion> make_recursion(const IirFilter& filter, const Binding& binding) {
  return std::make_unique<OpenClRecursion>(filter, binding);
}

}  // namespace firth::dsp::opencl
