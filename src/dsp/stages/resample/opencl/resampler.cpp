// The host's side of resample_rows.cl and resample_patches.cl.
#include "dsp/stages/resample/resampler.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "dsp/rows/batches.hpp"
#include "dsp/rows/opencl_converter.hpp"
#include "resample_patches.cl.hpp"
#include "resample_rows.cl.hpp"

namespace firth::dsp::opencl {
namespace {

// These two are as in resample_patches.cl.
constexpr std::size_t items_per_patch_channel = 2;
constexpr std::size_t outputs_per_patch = 32;

constexpr std::size_t most_resampled_rows_per_item = 4;
constexpr std::size_t resampling_group = 128;
constexpr std::size_t least_patch_group = 64;

// In float32, these let a compute unit hold seven groups.
constexpr std::size_t registers_for_patches = 72;

// With fewer, most of a patch would be empty.
constexpr std::size_t least_channels_in_patches = 24;

// Copying fewer samples is quicker than an extra launch for the outputs that need the history.
// Where a test sets the size of a slice, every block counts as large.
constexpr std::size_t least_samples_resampled_in_place = std::size_t{1} << 20;

// As Tile in resample_tile.cl.
struct KernelResampling {
  std::int64_t in_offset, in_channel_stride, in_frame_stride;
  std::int64_t out_offset, out_channel_stride, out_frame_stride;
  std::int32_t channels, outputs;
  std::int32_t up, down;
  std::int32_t length;
  std::int32_t first_row;
};

std::vector<double> taps_by_column(const Polyphase& filter) {
  std::vector<double> columns(filter.taps.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[(i % filter.length() * filter.ratio.up) + (i / filter.length())] = filter.taps[i];
  }
  return columns;
}

// Empty if the channels are too few or the device's groups too small. A patch of float64 has half
// the side, to fit local memory.
std::optional<GroupProgram> build_for_patches(const KernelContext& context, std::size_t channels) {
  const bool is_narrow = context.real() == SampleType::float64 ||
                         channels <= least_patch_group / items_per_patch_channel;
  const std::size_t group = is_narrow ? least_patch_group : resampling_group;
  if (channels < least_channels_in_patches || context.executor().group_size(group) < group)
    return {};
  Program program =
      context.build(kernels::resample_patches, {{"GROUP", group}},
                    context.real() == SampleType::float32 ? registers_for_patches : 0);
  if (context.executor().group_size(group, program) < group) return {};
  return GroupProgram{group, std::move(program)};
}

class OpenClResampler final : public Resampler {
 public:
  OpenClResampler(const Polyphase& filter, const Binding& binding)
      : filter_(&filter),
        context_(*binding.executor.opencl(), binding.conversion.real),
        converter_(context_, binding.conversion),
        rows_per_item_(std::min(binding.conversion.in_channels(), most_resampled_rows_per_item)),
        least_in_place_(binding.overrides.slice_samples ? 0 : least_samples_resampled_in_place) {
    const std::optional<GroupProgram> patches =
        build_for_patches(context_, binding.conversion.in_channels());
    const GroupProgram built =
        patches ? *patches
                : context_.build_for_group(kernels::resample_rows, resampling_group,
                                           {{"ROWS", rows_per_item_}});
    in_patches_ = patches.has_value();
    kernel_ = built.program.kernel("resample");
    group_ = built.group;
    taps_ = context_.upload(in_patches_ ? filter.taps : taps_by_column(filter));
  }

  Converter& converter() noexcept override { return converter_; }

  // Outputs that reach into the past go first, so that the others can read the block where it lies.
  void resample(const ResampleTile& tile) override {
    const std::size_t head = std::max(first_in_block(tile), tile.first_output) - tile.first_output;
    const bool is_large = tile.block.channels * tile.block.frames >= least_in_place_;
    if (head == 0 || head >= tile.out.frames || !is_large || !can_read(tile.block))
      return resample_in_batches(tile);
    resample_in_batches(tile.slice(0, head));
    resample_in_batches(tile.slice(head, tile.out.frames - head));
  }

 private:
  // The first output that does not reach into the past.
  [[nodiscard]] std::uint64_t first_in_block(const ResampleTile& tile) const noexcept {
    return filter_->ratio.ceiling_of(tile.end - tile.block.frames + filter_->reach);
  }

  [[nodiscard]] bool can_write(const Samples& samples) const noexcept {
    return samples.type == context_.real() && (in_patches_ || samples.frame_stride == 1);
  }

  [[nodiscard]] bool can_read(const Samples& samples) const noexcept {
    return can_write(samples) && (samples.centred || !converter_.conversion().has_baseline);
  }

  // A batch has at least the outputs of the taps' length, so its input is at most twice its share.
  void resample_in_batches(const ResampleTile& tile) {
    const bool needs_no_scratch =
        tile.first_output >= first_in_block(tile) && can_read(tile.block) && can_write(tile.out);
    const std::size_t room =
        needs_no_scratch ? largest_batch_samples
                         : context_.executor().scratch_bytes() / size_of(context_.real()) / 2;
    Batches(tile.out.channels, tile.out.frames, std::min(room, filter_->ratio.ceiling_of(room)),
            filter_->ratio.ceiling_of(filter_->length()))
        .each([&](Batch batch) { resample_batch(tile.slice(batch.frame, batch.frames), batch); });
  }

  [[nodiscard]] Samples input_of(const ResampleTile& tile, Batch batch) {
    const std::size_t frames = tile.frames_reached(*filter_);
    Samples rows;
    tile.for_each_piece(*filter_, [&](std::size_t before, const Samples& piece) {
      const Samples own = piece.slice_channels(batch.channel, batch.channels);
      if (own.frames == frames && can_read(own)) {
        rows = own;
        return;
      }
      rows = context_.executor().rows(in_memory_, context_.real(), batch.channels, frames);
      converter_.copy(own, rows.slice_frames(before, own.frames), batch.channel);
    });
    return rows;
  }

  [[nodiscard]] Launch launch_for(Batch batch) const {
    if (!in_patches_) {
      return {.global = {round_up(batch.frames, group_), divide_up(batch.channels, rows_per_item_)},
              .group = {group_, 1}};
    }
    const std::size_t patches = divide_up(batch.channels, group_ / items_per_patch_channel) *
                                divide_up(batch.frames, outputs_per_patch);
    return {.global = patches * group_, .group = group_};
  }

  void resample_batch(const ResampleTile& tile, Batch batch) {
    const Samples in = input_of(tile, batch);
    const Samples out = tile.out.slice_channels(batch.channel, batch.channels);
    const Samples results = can_write(out) ? out
                                           : context_.executor().rows(out_memory_, context_.real(),
                                                                      batch.channels, batch.frames);
    const auto count = [](std::uint64_t value) { return static_cast<std::int32_t>(value); };
    // The kernel numbers outputs from `first_row`, so its frame 0 lies before `in` starts.
    const std::uint64_t first_row = tile.first_output % filter_->ratio.up;
    const KernelResampling shape{
        .in_offset = in.offset - (count(filter_->centre(first_row)) * in.frame_stride),
        .in_channel_stride = in.channel_stride,
        .in_frame_stride = in.frame_stride,
        .out_offset = results.offset,
        .out_channel_stride = results.channel_stride,
        .out_frame_stride = results.frame_stride,
        .channels = count(batch.channels),
        .outputs = count(batch.frames),
        .up = count(filter_->ratio.up),
        .down = count(filter_->ratio.down),
        .length = count(filter_->length()),
        .first_row = count(first_row)};
    kernel_(context_.queue(), launch_for(batch), shape, taps_, *in.buffer, *results.buffer);
    if (!can_write(out)) converter_.copy(results, out, batch.channel);
  }

  const Polyphase* filter_;
  KernelContext context_;
  OpenClConverter converter_;
  std::size_t rows_per_item_;
  std::size_t least_in_place_;
  bool in_patches_ = false;
  Kernel kernel_;
  std::size_t group_ = 0;
  RawBuffer taps_;
  schedule::Memory in_memory_;
  schedule::Memory out_memory_;
};

}  // namespace

std::unique_ptr<Resampler> make_resampler(const Polyphase& filter, const Binding& binding) {
  return std::make_unique<OpenClResampler>(filter, binding);
}

}  // namespace firth::dsp::opencl
