// A tile is cut into pieces. Each is gathered into rows on the device, filtered, and scattered,
// while the pieces before and after it cross the bus. Samples that are rows on the device already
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

class OpenclBackend final : public Backend {
 public:
  OpenclBackend(const BackendSetup& setup, const Device& device, const std::optional<Queue>& queue)
      : coding_(setup.coding),
        bank_(setup.bank),
        algorithm_(setup.overrides->algorithm),
        forced_piece_samples_(setup.overrides->piece_samples),
        workplace_(device, queue, coding_->real),
        converter_(workplace_, *coding_, setup.threads),
        filter_of_channel_(workplace_.context().upload(bank_->filter_of_channel())),
        group_points_(largest_group_points(device.info(), coding_->real)) {}

  OwnedRows allocate(std::size_t frames) override { return converter_.allocate(frames); }

  void copy(const Samples& from, const Samples& to) override {
    const bool to_rows = converter_.are_rows(to) && to.centred;
    const Pieces pieces(to.channels, to.frames, samples_per_piece(from, to));
    converter_.transfers([&] {
      pieces.each([&](Piece piece) {
        if (to_rows) {
          converter_.gather(piece.of(from), piece.of(to), piece.channel, traffic_of(pieces));
        } else {
          converter_.scatter(piece.of(from), piece.of(to), piece.channel, traffic_of(pieces));
        }
      });
    });
  }

  void clear(const Samples& rows) override { converter_.clear(rows); }

  void add(const Samples& from, const Samples& to) override { converter_.add(from, to); }

  void convolve(const Tile& tile) override {
    const std::size_t decimate = bank_->decimate();
    const Pieces pieces(tile.out.channels, tile.out.frames,
                        samples_per_piece(tile.block, tile.out) / decimate,
                        divide_up(reaches_per_piece * tile.taps.count, decimate));
    RowFilter& filter = row_filter(tile.taps, pieces.length());
    converter_.transfers([&] {
      pieces.each([&](Piece piece) { convolve_piece(filter, tile, piece, traffic_of(pieces)); });
    });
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
    if (in.host != nullptr || out.host != nullptr) return default_piece_samples;
    return scratch_bytes(workplace_.info()) / size_of(coding_->real) / 2;
  }

  RowFilter& row_filter(TapRange taps, std::size_t outputs) {
    const Phases phases{taps.count, bank_->decimate()};
    const Method method = choose_method(phases, outputs, group_points_, algorithm_);
    std::unique_ptr<RowFilter>& filter = filters_[{taps, method.fft_size}];
    if (filter) return *filter;
    if (method.fft_size == 0) {
      filter = std::make_unique<DirectFilter>(workplace_, *bank_, taps);
      return *filter;
    }
    const std::size_t points = method.group_points;
    FftKernels& kernels =
        fft_kernels_.try_emplace(points, workplace_, *coding_, points).first->second;
    if (points > fewest_group_points && !kernels.fit()) {
      // A kernel's registers can hold its groups below the device's limit.
      group_points_ = points / 2;
      return row_filter(taps, outputs);
    }
    filter = std::make_unique<FftFilter>(kernels, *bank_, taps, method.fft_size);
    return *filter;
  }

  void convolve_piece(RowFilter& filter, const Tile& tile, Piece piece, Traffic traffic) {
    // The piece's input, counting from the start of the past.
    const std::size_t decimate = bank_->decimate();
    const std::size_t first = tile.start + (piece.frame * decimate);
    const std::size_t frames = ((piece.frames - 1) * decimate) + tile.taps.count;
    const std::size_t seam = std::clamp(tile.past.frames, first, first + frames);
    const Samples past = Piece{piece.channel, piece.channels, first, seam - first}.of(tile.past);

    Samples block = past.slice_frames(0, 0);
    if (past.frames < frames) {
      block =
          Piece{piece.channel, piece.channels, seam - tile.past.frames, frames - past.frames}.of(
              tile.block);
      if (!converter_.are_rows(block)) {
        const Samples stored = std::exchange(block, converter_.rows_like(block, block_scratch_));
        converter_.gather(stored, block, piece.channel, traffic);
      }
    }

    const Samples to = piece.of(tile.out);
    const bool in_place = converter_.can_hold_rows(to);
    const Samples out = in_place ? to : converter_.rows_like(to, out_scratch_);
    const KernelTile shape{.past_offset = past.frames == 0 ? 0 : past.offset,
                           .past_stride = past.channel_stride,
                           .block_offset = block.offset,
                           .block_stride = block.channel_stride,
                           .out_offset = out.offset,
                           .out_stride = out.channel_stride,
                           .past_frames = static_cast<std::int32_t>(past.frames),
                           .frames = static_cast<std::int32_t>(frames),
                           .outputs = static_cast<std::int32_t>(piece.frames),
                           .taps = static_cast<std::int32_t>(tile.taps.count),
                           .decimate = static_cast<std::int32_t>(decimate),
                           .first_channel = static_cast<std::int32_t>(piece.channel)};
    filter.apply(
        {shape, piece.channels, *past.buffer, *block.buffer, *out.buffer, filter_of_channel_});
    if (!in_place) converter_.scatter(out, to, piece.channel, traffic);
  }

  const Coding* coding_;
  const FilterBank* bank_;
  Algorithm algorithm_;
  std::size_t forced_piece_samples_;
  Workplace workplace_;
  Converter converter_;
  Buffer<std::uint32_t> filter_of_channel_;
  std::size_t group_points_;
  RawBuffer block_scratch_;
  RawBuffer out_scratch_;
  std::map<std::size_t, FftKernels> fft_kernels_;
  std::map<std::pair<TapRange, std::size_t>, std::unique_ptr<RowFilter>> filters_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendSetup& setup, const Device& device,
                                      const std::optional<Queue>& queue) {
  return std::make_unique<OpenclBackend>(setup, device, queue);
}

}  // namespace firth::dsp::opencl
