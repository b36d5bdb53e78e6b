// A tile is cut into pieces. Each is gathered into rows on the device, filtered, and scattered,
// while the pieces before and after it cross the bus. Samples on the device that need no converting
// are read and written where they lie.
#include "dsp/opencl/opencl_backend.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "dsp/opencl/converter.hpp"
#include "dsp/opencl/direct_filter.hpp"
#include "dsp/opencl/fft_filter.hpp"
#include "dsp/opencl/pieces.hpp"
#include "dsp/opencl/tuning.hpp"

namespace firth::dsp::opencl {
namespace {

// A piece brings the frames that its taps reach back to, so it is at least this many times as long.
constexpr std::size_t reaches_per_piece = 4;

// Enough for every channel of a Neuropixels probe to stay together up to 20,000 taps.
constexpr std::size_t most_parts_per_piece = 8;

// So that a usual piece crosses the bus as one part, with the frames that its taps reach back to.
constexpr std::size_t usual_pieces_per_part = 2;

class OpenclBackend final : public Backend {
 public:
  OpenclBackend(const BackendSetup& setup, const Device& device, const std::optional<Queue>& queue)
      : coding_(setup.coding),
        bank_(setup.bank),
        forced_piece_samples_(setup.overrides->piece_samples),
        workplace_(device, queue, coding_->real, setup.overrides->programs),
        converter_(workplace_, *coding_, setup.threads),
        filter_of_channel_(workplace_.context().upload(bank_->filter_of_channel())),
        methods_(device.info(), coding_->real, setup.overrides->algorithm) {}

  OwnedRows allocate(std::size_t frames) override { return converter_.allocate(frames); }

  void copy(const Samples& from, const Samples& to) override {
    const bool to_rows = converter_.are_rows(to) && to.centred;
    converter_.transfers([&] {
      move(to_rows ? &Converter::gather : &Converter::scatter, from, to, 0,
           samples_per_piece(from, to), Traffic::in_line);
    });
  }

  void clear(const Samples& rows) override { converter_.clear(rows); }

  void add(const Samples& from, const Samples& to) override { converter_.add(from, to); }

  void convolve(const Tile& tile) override {
    if (convolve_interleaved(tile)) return;
    const std::size_t decimate = bank_->decimate();
    const Pieces pieces = pieces_of(tile, samples_to_filter(tile));
    RowFilter& filter = row_filter(tile.taps, pieces.length());
    converter_.transfers([&] {
      pieces.each([&](Piece piece) {
        convolve_piece(filter, piece.of(tile, decimate), traffic_of(pieces));
      });
    });
  }

  void prepare(std::size_t outputs) override {
    const Phases phases{bank_->length(), bank_->decimate()};
    const std::size_t samples = coding_->channels() * outputs;
    const std::size_t most = usual_pieces_per_part * default_piece_samples;
    converter_.reserve(std::min(samples * phases.decimate, most), std::min(samples, most));

    outputs = std::clamp<std::size_t>(outputs, 1,
                                      reaches_per_piece * phases.length() + most_group_points);
    row_filter({0, phases.taps}, outputs);
    for (const FftForm& form : methods_.settle_on(phases, outputs)) kernels_for(form);
  }

  void use_threads(std::size_t threads) noexcept override { converter_.use_threads(threads); }

  void while_waiting(std::function<void()> chore) noexcept override {
    converter_.while_waiting(std::move(chore));
  }

  void collect_counts(std::span<ChannelCounts> counts) override {
    converter_.collect_counts(counts);
  }

  [[nodiscard]] std::size_t shortest_partition() const noexcept override {
    return opencl::shortest_partition;
  }

 private:
  // Pieces are only as small as the bus, or the scratch buffers, need them to be.
  [[nodiscard]] std::size_t samples_per_piece(const Samples& in, const Samples& out) const {
    const bool in_place =
        (in.frames == 0 || converter_.are_rows(in)) && converter_.can_hold_rows(out);
    if (in_place) return largest_piece_samples;
    if (forced_piece_samples_ != 0) return forced_piece_samples_;
    return in.host != nullptr || out.host != nullptr ? default_piece_samples : scratch_samples();
  }

  [[nodiscard]] std::size_t scratch_samples() const {
    return scratch_bytes(workplace_.info()) / size_of(coding_->real) / 2;
  }

  // Long taps need long pieces. Rather than narrow those of interleaved samples, which the host
  // would then pack a few bytes at a time, they grow, and cross the bus in several parts.
  [[nodiscard]] std::size_t samples_to_filter(const Tile& tile) const {
    const std::size_t usual = samples_per_piece(tile.block, tile.out);
    if (!tile.block.is_interleaved() && !tile.out.is_interleaved()) return usual;
    const std::size_t most = std::min(most_parts_per_piece * usual, scratch_samples());
    return std::max(usual, std::min(tile.out.channels * reaches_per_piece * tile.taps.count, most));
  }

  using Move = void (Converter::*)(const Samples&, const Samples&, std::size_t, Traffic);

  // Gathers or scatters, about `samples` at a time.
  void move(Move how, const Samples& from, const Samples& to, std::size_t channel,
            std::size_t samples, Traffic traffic) {
    const Pieces parts(to.channels, to.frames, samples);
    parts.each([&](Piece part) {
      (converter_.*how)(part.of(from), part.of(to), channel + part.channel,
                        parts.several() ? Traffic::overlapped : traffic);
    });
  }

  [[nodiscard]] std::size_t samples_per_part(const Samples& samples) const {
    return samples.host == nullptr ? largest_piece_samples
                                   : usual_pieces_per_part * samples_per_piece(samples, samples);
  }

  [[nodiscard]] Pieces pieces_of(const Tile& tile, std::size_t samples) const {
    const std::size_t decimate = bank_->decimate();
    return {tile.out.channels, tile.out.frames, samples / decimate,
            divide_up(reaches_per_piece * tile.taps.count, decimate)};
  }

  FftKernels& kernels_for(const FftForm& form) {
    return fft_kernels_.try_emplace(form, workplace_, *coding_, form).first->second;
  }

  // Null if the method has had to be ruled out: a kernel's registers can hold its groups below the
  // device's limit.
  RowFilter* filter_for(TapRange taps, const Method& method) {
    std::unique_ptr<RowFilter>& filter = filters_[{taps, method}];
    if (filter) return filter.get();
    if (method.fft_size == 0) {
      filter = std::make_unique<DirectFilter>(workplace_, *bank_, taps);
    } else if (FftKernels& kernels = kernels_for(method.form);
               kernels.fit() || !methods_.rule_out(method.form)) {
      filter = std::make_unique<FftFilter>(kernels, *bank_, taps, method.fft_size);
    }
    return filter.get();
  }

  RowFilter& row_filter(TapRange taps, std::size_t outputs) {
    RowFilter* filter =
        filter_for(taps, methods_.for_rows({taps.count, bank_->decimate()}, outputs));
    return filter != nullptr ? *filter : row_filter(taps, outputs);
  }

  // In one pass, where the samples and the taps allow that.
  bool convolve_interleaved(const Tile& tile) {
    const auto suits = [&](const Samples& samples) {
      return samples.buffer != nullptr && samples.type == coding_->real &&
             samples.is_interleaved() && std::in_range<std::int32_t>(samples.frame_stride);
    };
    if (!suits(tile.block) || !suits(tile.out) || coding_->has_baseline) return false;
    const std::size_t decimate = bank_->decimate();
    const auto method = methods_.for_interleaved({tile.taps.count, decimate}, tile.out.channels);
    if (!method) return false;
    RowFilter* filter = filter_for(tile.taps, *method);
    if (filter == nullptr) return convolve_interleaved(tile);
    converter_.transfers([&] {
      pieces_of(tile, largest_piece_samples).each([&](Piece piece) {
        const Tile part = piece.of(tile, decimate);
        const auto [past, block] = part.inputs(decimate);
        apply(*filter, part, as_rows(past, past_scratch_, part.channel, Traffic::in_line), block,
              part.out);
      });
    });
    return true;
  }

  // `samples` as rows on the device: where they lie, or else in `scratch`.
  Samples as_rows(const Samples& samples, RawBuffer& scratch, std::size_t channel,
                  Traffic traffic) {
    if (samples.frames == 0 || converter_.are_rows(samples)) return samples;
    const Samples rows = converter_.rows_like(samples, scratch);
    move(&Converter::gather, samples, rows, channel, samples_per_part(samples), traffic);
    return rows;
  }

  void convolve_piece(RowFilter& filter, const Tile& tile, Traffic traffic) {
    auto [past, block] = tile.inputs(bank_->decimate());
    past = as_rows(past, past_scratch_, tile.channel, traffic);
    block = as_rows(block, block_scratch_, tile.channel, traffic);
    const bool in_place = converter_.can_hold_rows(tile.out);
    const Samples out = in_place ? tile.out : converter_.rows_like(tile.out, out_scratch_);
    apply(filter, tile, past, block, out);
    if (in_place) return;
    move(&Converter::scatter, out, tile.out, tile.channel, samples_per_part(tile.out), traffic);
  }

  // The three are the tile's samples, on the device and in a form that `filter` takes.
  void apply(RowFilter& filter, const Tile& tile, Samples past, Samples block, const Samples& out) {
    // Kernels take two buffers even if they read only one.
    if (past.frames == 0) past = block.slice_frames(0, 0);
    if (block.frames == 0) block = past.slice_frames(0, 0);
    const KernelTile shape{.past_offset = past.offset,
                           .past_stride = past.channel_stride,
                           .block_offset = block.offset,
                           .block_stride = block.channel_stride,
                           .out_offset = out.offset,
                           .out_stride = out.channel_stride,
                           .block_frame_stride = static_cast<std::int32_t>(block.frame_stride),
                           .out_frame_stride = static_cast<std::int32_t>(out.frame_stride),
                           .past_frames = static_cast<std::int32_t>(past.frames),
                           .frames = static_cast<std::int32_t>(past.frames + block.frames),
                           .outputs = static_cast<std::int32_t>(out.frames),
                           .taps = static_cast<std::int32_t>(tile.taps.count),
                           .decimate = static_cast<std::int32_t>(bank_->decimate()),
                           .channels = static_cast<std::int32_t>(out.channels),
                           .first_channel = static_cast<std::int32_t>(tile.channel)};
    filter.apply({shape, *past.buffer, *block.buffer, *out.buffer, filter_of_channel_});
  }

  const Coding* coding_;
  const FilterBank* bank_;
  std::size_t forced_piece_samples_;
  Workplace workplace_;
  Converter converter_;
  Buffer<std::uint32_t> filter_of_channel_;
  Methods methods_;
  RawBuffer past_scratch_;
  RawBuffer block_scratch_;
  RawBuffer out_scratch_;
  std::map<FftForm, FftKernels> fft_kernels_;
  std::map<std::pair<TapRange, Method>, std::unique_ptr<RowFilter>> filters_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendSetup& setup, const Device& device,
                                      const std::optional<Queue>& queue) {
  return std::make_unique<OpenclBackend>(setup, device, queue);
}

}  // namespace firth::dsp::opencl
