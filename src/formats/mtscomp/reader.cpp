// mtscomp: a .cbin of compressed chunks, its .ch, and perhaps the SpikeGLX .meta of the original.
// Its output is what was compressed: a SpikeGLX recording, or else raw samples.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/sample_dispatch.hpp"
#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/mtscomp/header.hpp"
#include "formats/parsing.hpp"
#include "formats/raw.hpp"
#include "formats/reading/read_only.hpp"
#include "formats/request.hpp"
#include "formats/side_files.hpp"
#include "formats/spikeglx/spikeglx.hpp"
#include "formats/spikeglx/units.hpp"

namespace firth::formats {
namespace {

// Integers wrap around, as their differences did.
template <class T>
T wrapping_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    return static_cast<T>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
  } else {
    return a + b;
  }
}

template <class T>
void sum_along_rows(T* samples, std::size_t rows, std::size_t columns) {
  for (T* row = samples; row != samples + (rows * columns); row += columns) {
    T sum = row[0];
    for (std::size_t i = 1; i < columns; ++i) row[i] = sum = wrapping_sum(sum, row[i]);
  }
}

template <class T>
void sum_along_columns(T* samples, std::size_t rows, std::size_t columns) {
  for (std::size_t i = columns; i < rows * columns; ++i) {
    samples[i] = wrapping_sum(samples[i - columns], samples[i]);
  }
}

template <class T>
void undo_differences(const MtscompHeader& header, T* samples, std::size_t frames) {
  if (header.layout == Layout::planar) {
    if (header.channel_differences) sum_along_columns(samples, header.channels, frames);
    if (header.time_differences) sum_along_rows(samples, header.channels, frames);
  } else {
    if (header.channel_differences) sum_along_rows(samples, frames, header.channels);
    if (header.time_differences) sum_along_columns(samples, frames, header.channels);
  }
}

class MtscompReader final : public ReadOnlyReader {
 public:
  MtscompReader(os::File file, MtscompHeader header, std::optional<SpikeglxMeta> meta,
                const RecordingInfo& info)
      : ReadOnlyReader(info, header.layout, info.files.front().stem()),
        file_(std::move(file)),
        header_(std::move(header)),
        meta_(std::move(meta)) {}

  [[nodiscard]] std::string output_extensions() const override { return ".bin"; }

  [[nodiscard]] bool can_keep_header(const OutputRequest& request) const override {
    return !meta_ ||
           (keeps_channels(info(), request) && can_state_new_scale(*meta_, info(), request));
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    return make_retimed_writer(info(), 0, request, files);
  }

  [[nodiscard]] bool can_retime() const noexcept override { return true; }

  [[nodiscard]] std::unique_ptr<Writer> make_retimed_writer(const RecordingInfo& info,
                                                            std::uint64_t first_record,
                                                            const OutputRequest& request,
                                                            OutputFiles& files) const override {
    return meta_ ? make_spikeglx_output(*meta_, info, first_record, request, files)
                 : make_raw_writer(info, request, Layout::interleaved, files);
  }

  [[nodiscard]] std::optional<std::int64_t> first_sample() const override {
    return meta_ ? spikeglx_first_sample(*meta_) : std::nullopt;
  }

  [[nodiscard]] std::optional<SyncLine> sync_line() const override {
    return meta_ ? spikeglx_sync_line(*meta_, info().channels) : std::nullopt;
  }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    for (std::size_t done = 0; done < count;) {
      const std::uint64_t frame = first + done;
      const std::size_t chunk =
          std::ranges::upper_bound(header_.bounds, frame) - header_.bounds.begin() - 1;
      const std::size_t frames = header_.bounds[chunk + 1] - header_.bounds[chunk];
      const std::size_t skipped = frame - header_.bounds[chunk];
      const std::size_t taken = std::min(count - done, frames - skipped);
      hold(chunk, frames);
      if (header_.layout == Layout::interleaved) {
        copy(skipped * header_.channels, taken * header_.channels, block.column(0).at(0, done));
      } else {
        for (std::size_t channel = 0; channel < header_.channels; ++channel) {
          copy((channel * frames) + skipped, taken, block.column(channel).at(0, done));
        }
      }
      done += taken;
    }
    return count;
  }

 private:
  void hold(std::size_t chunk, std::size_t frames) {
    if (held_chunk_ == chunk) return;
    held_chunk_.reset();
    const CompressedRange range = header_.range_of(chunk);
    samples_.reserve(range.inflated_bytes);
    make_inflater(file_, range)->read(0, {samples_.as<std::byte>(), range.inflated_bytes});
    with_sample_type(header_.type,
                     [&]<class T>(T) { undo_differences(header_, samples_.as<T>(), frames); });
    held_chunk_ = chunk;
  }

  void copy(std::size_t first, std::size_t count, void* to) const {
    const std::size_t size = size_of(header_.type);
    std::memcpy(to, samples_.as<std::byte>() + (first * size), count * size);
  }

  os::File file_;
  MtscompHeader header_;
  std::optional<SpikeglxMeta> meta_;
  std::optional<std::size_t> held_chunk_;
  AlignedBuffer samples_;
};

os::Path mtscomp_file(const os::Path& named, std::string_view extension) {
  if (extension_of(named) == extension) return named;
  return find_sibling(named, extension).value_or(with_extension(named, extension));
}

std::uint64_t frames_in_whole_chunks(const os::File& file, const MtscompHeader& header,
                                     std::vector<std::string>& warnings) {
  const std::uint64_t size = file.status().size;
  if (size > header.offsets.back()) {
    reject(file.name(), fmt::format("has {} bytes where its .ch describes {}, so the two do not "
                                    "belong together",
                                    with_commas(size), with_commas(header.offsets.back())));
  }
  const std::size_t whole =
      std::ranges::upper_bound(header.offsets, size) - header.offsets.begin() - 1;
  if (whole == header.chunks()) return header.bounds.back();
  const std::string problem =
      fmt::format("the file is cut off at byte {} of {}, after {} of its {} chunks",
                  with_commas(size), with_commas(header.offsets.back()), whole, header.chunks());
  if (whole == 0) reject(file.name(), problem);
  warnings.push_back(fmt::format("{}: {}", file.name(), problem));
  return header.bounds[whole];
}

std::vector<Channel> channels_from_meta(const SpikeglxMeta& meta, const MtscompHeader& header,
                                        std::string_view encoding) {
  std::vector<Channel> channels = spikeglx_channels(meta, encoding);
  const double rate = *channels.front().rate;
  if (channels.size() == header.channels && header.type == SampleType::int16 &&
      is_same_rate(rate, header.rate)) {
    return channels;
  }
  reject(
      meta.name(),
      fmt::format("describes {} channels of int16 at {:g} Hz, but the .ch has {} of {} at {:g} Hz",
                  channels.size(), rate, header.channels, name_of(header.type), header.rate));
}

}  // namespace

bool is_mtscomp_meta(const os::Path& path) {
  return find_sibling(path, ".cbin") && !find_sibling(path, ".bin");
}

std::unique_ptr<Reader> open_mtscomp(const InputRequest& request) {
  require_zlib(request.path.string(), "mtscomp");
  RecordingInfo info{
      .format = "mtscomp",
      .files = {mtscomp_file(request.path, ".cbin"), mtscomp_file(request.path, ".ch")}};
  os::File file = open_regular(info.files.front());
  if (os::status_of(info.files.back()).kind != os::FileKind::regular) {
    reject(file.name(), fmt::format("cannot be read without its header, {}",
                                    info.files.back().filename().string()));
  }
  MtscompHeader header = read_mtscomp_header(info.files.back());
  info.type = header.type;
  info.records = frames_in_whole_chunks(file, header, info.warnings);
  std::optional<SpikeglxMeta> meta;
  if (const std::optional<os::Path> path = find_sibling(request.path, ".meta")) {
    info.format = "SpikeGLX";
    info.files.push_back(*path);
    info.channels = channels_from_meta(meta.emplace(*path), header, request.raw.encoding);
    info.start = spikeglx_start(*meta);
  } else {
    info.channels = numbered_channels(header.channels, header.rate);
  }
  return std::make_unique<MtscompReader>(std::move(file), std::move(header), std::move(meta), info);
}

}  // namespace firth::formats
