// Writes EDF and BDF. The first pass rounds every channel on its old scale and notes how far it
// reaches. That nearly always settles the matter, with the old range or a wider one; only a channel
// that its storage cannot hold gets a new scale, and with it a second pass.
#include "formats/edf/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/os/system.hpp"
#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/edf/samples.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

void check_edf_name(const EdfSource& source, const os::Path& path) {
  const std::string own = source.header.is_bdf() ? ".bdf" : ".edf";
  const std::string wanted = extension_of(path);
  if (!is_stream(path) && (wanted == own || wanted == extension_of(source.info.files.front()))) {
    return;
  }
  throw InvalidArgument(fmt::format("{}: {} input is written to a {}, .npy or .csv file",
                                    path.string(), source.info.format, own));
}

// Records keep their span of time and their annotations, so each must keep whole frames.
void check_edf_factor(const RecordingInfo& info, std::size_t factor) {
  std::size_t common = 0;
  for (const Channel& channel : info.channels) {
    if (channel.kind != ChannelKind::annotation) {
      common = std::gcd(common, channel.frames_per_record);
    }
  }
  if (common % factor == 0) return;
  constexpr std::size_t largest_listed = 1000;
  std::string factors;
  for (std::size_t other = 2; other <= std::min(common, largest_listed); ++other) {
    if (common % other == 0) factors += fmt::format("{}{}", factors.empty() ? "" : ", ", other);
  }
  throw InvalidArgument(fmt::format(
      "{}: cannot be decimated by {} as {}, whose records must keep a whole number of samples; {}, "
      "and .npy and .csv hold any",
      info.files.front().string(), factor, info.format,
      factors.empty() ? "it can hold no factor" : "the factors that it can hold are " + factors));
}

// A trigger channel needs no scale until it is picked, and its results are to be kept within one.
void check_edf_scales(const EdfSource& source, const OutputRequest& request) {
  for (const auto& [index, filtered, note] : request.channels) {
    if (!filtered || source.header.range(index)) continue;
    throw InvalidArgument(fmt::format(
        "{}: channel '{}' has no scale (its minimum equals its maximum, or is not a number), so "
        "{} cannot hold it filtered; leave it out of --pick, or write .npy or .csv",
        source.file.name(), source.info.channels[index].name, source.info.format));
  }
}

// The last frequency that follows `key`, which is the one that MNE takes.
std::optional<double> stated_cutoff(std::string_view field, std::string_view key) {
  const std::size_t at = field.rfind(key);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(field.substr(at + key.size()));
  return to_number(rest.substr(0, rest.find_first_not_of("0123456789.")));
}

// In the form that EDF+ prescribes. Readers take the pass band from it, so a cut-off is left out if
// the field has a narrower one.
std::string new_cutoffs(std::string_view field, const FilterNote& note) {
  std::string text;
  if (note.highpass && note.highpass > stated_cutoff(field, "HP:").value_or(0)) {
    text += fmt::format("HP:{:g}Hz ", *note.highpass);
  }
  const double lowpass = stated_cutoff(field, "LP:").value_or(0);
  if (note.lowpass && (lowpass == 0 || note.lowpass < lowpass)) {
    text += fmt::format("LP:{:g}Hz ", *note.lowpass);
  }
  for (const double notch : note.notches) text += fmt::format("N:{:g}Hz ", notch);
  return text;
}

// Adds as much of the note as fits, and returns whether the cut-offs did. They come before the
// words of an earlier run.
bool add_note(EdfHeader& header, std::size_t channel, const FilterNote& note) {
  const std::string field(header.field(EdfField::prefilter, channel));
  const std::size_t own = std::min(field.find("firth"), field.size());
  std::string start(trim(field.substr(0, own)));
  start += (start.empty() ? "" : " ") + new_cutoffs(field, note);
  const std::string earlier = own < field.size() ? field.substr(own) + "; " : "";
  for (const std::string& end : {earlier + note.text, note.text, std::string("firth"), {}}) {
    const std::string text(trim(start + end));
    if (text.size() > EdfHeader::prefilter_width) continue;
    header.set_field(EdfField::prefilter, channel, text);
    return true;
  }
  return false;
}

EdfHeader output_header(const EdfSource& source, const OutputRequest& request) {
  check_edf_name(source, request.path);
  check_edf_factor(source.info, request.decimate);
  check_edf_scales(source, request);
  require_own_type(source.info, request);

  EdfHeader header = source.header;
  header.set_records(*source.info.records);
  for (std::size_t index = 0; index < source.info.channels.size(); ++index) {
    const Channel& channel = source.info.channels[index];
    if (request.decimate > 1 && channel.kind != ChannelKind::annotation) {
      header.set_field(EdfField::frames, index,
                       std::to_string(channel.frames_per_record / request.decimate));
    }
  }
  return header;
}

// The system takes one write to a file at a time, which this many threads keep supplied.
constexpr std::size_t most_edf_writers = 3;

// A shorter record is not worth a call of its own to round it.
constexpr std::size_t least_frames_in_place = 256;

// What each writing thread has to itself.
struct Desk {
  AlignedBuffer piece;
  AlignedBuffer row;
  std::vector<Extent> seen;  // For each channel.
};

class EdfWriter final : public Writer {
 public:
  EdfWriter(const EdfSource& source, const OutputRequest& request, OutputFiles& files)
      : source_(source),
        header_(output_header(source, request)),
        layout_(header_.layout()),
        file_(files.add(request.path)),
        shape_{Layout::planar},
        quantisers_(header_.channels()),
        pool_(std::min(request.threads == 0 ? os::usable_cores() : request.threads,
                       most_edf_writers)),
        desks_(pool_.threads()) {
    for (Desk& desk : desks_) desk.seen.resize(header_.channels());
    for (const auto& [index, filtered, note] : request.channels) {
      shape_.columns.push_back(
          {filtered ? request.float_type : source.info.type, layout_.frames[index]});
      if (filtered) {
        quantisers_[index] = {1, source.info.channels[index].baseline, header_.storage()};
        noted_ = add_note(header_, index, note) && noted_;
      }
    }
    file_.reserve(offset_of(*source.info.records));
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  // Rounding takes as long as writing does, so a few threads take pieces in turn.
  void write(const Block& block, std::size_t records) override {
    const std::size_t most = layout_.records_per_piece();
    pool_.run(divide_up(records, most), [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * most;
      write_piece(block, first, std::min(most, records - first), desks_[worker]);
    });
    written_ += records;
  }

  Outcome finish(std::vector<std::string>& warnings) override {
    if (!ranges_settled_ && settle_ranges(warnings) == Outcome::needs_second_pass) {
      written_ = 0;
      return Outcome::needs_second_pass;
    }
    file_.write_at(0, bytes_of(header_.text()));
    if (!noted_) warnings.push_back(file_.name() + ": its header has no room to note the cut-offs");
    return Outcome::complete;
  }

 private:
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t record) const {
    return header_.text().size() + (record * layout_.bytes);
  }

  void write_piece(const Block& block, std::size_t first, std::size_t records, Desk& desk) {
    desk.piece.reserve(records * layout_.bytes);
    for (std::size_t channel = 0; channel < header_.channels(); ++channel) {
      const std::size_t frames = layout_.frames[channel];
      const View row = block.column(channel).slice_frames(first * frames, records * frames);
      std::byte* const to = desk.piece.as<std::byte>() + layout_.offsets[channel];
      if (!quantisers_[channel]) {
        scatter(row, frames, to);
      } else if (header_.is_bdf() || frames < least_frames_in_place) {
        desk.row.reserve(row.frames * size_of(source_.info.type));
        const View stored =
            dense_view(desk.row.data(), source_.info.type, 1, row.frames, Layout::planar);
        quantise(row, stored, *quantisers_[channel], desk.seen[channel]);
        scatter(stored, frames, to);
      } else {
        for (std::size_t record = 0; record < records; ++record) {
          const View stored = dense_view<void>(to + (record * layout_.bytes), SampleType::int16, 1,
                                               frames, Layout::planar);
          quantise(row.slice_frames(record * frames, frames), stored, *quantisers_[channel],
                   desk.seen[channel]);
        }
      }
    }
    const std::scoped_lock lock(writing_);  // Waiting inside the system would spin.
    file_.write_at(offset_of(written_ + first),
                   {desk.piece.as<std::byte>(), records * layout_.bytes});
  }

  // Deals a row out to records, `frames` to each.
  void scatter(ConstView row, std::size_t frames, std::byte* to) const {
    for (std::size_t first = 0; first < row.frames; first += frames, to += layout_.bytes) {
      if (header_.is_bdf()) {
        pack_24(static_cast<const std::int32_t*>(row.data) + first, frames, to);
      } else {
        std::memcpy(to, static_cast<const std::int16_t*>(row.data) + first, frames * 2);
      }
    }
  }

  // How far a channel has reached, as whole numbers.
  [[nodiscard]] Extent stored_extent(std::size_t channel) const {
    Extent all;
    for (const Desk& desk : desks_) {
      all.lowest = std::min(all.lowest, std::nearbyint(desk.seen[channel].lowest));
      all.highest = std::max(all.highest, std::nearbyint(desk.seen[channel].highest));
    }
    return all;
  }

  // Those of `channels` whose output is not the same as their input. Most differ in the first
  // piece.
  std::vector<std::size_t> changed_among(std::vector<std::size_t> channels) {
    if (layout_.frames != source_.header.layout().frames) return channels;
    std::vector<std::size_t> changed;
    for (std::uint64_t first = 0; first < written_ && !channels.empty();) {
      const std::size_t count =
          std::min<std::uint64_t>(written_ - first, layout_.records_per_piece());
      const std::string before = read_text(source_.file, offset_of(first), count * layout_.bytes);
      const std::string after = read_text(file_, offset_of(first), count * layout_.bytes);
      std::erase_if(channels, [&](std::size_t channel) {
        const std::size_t bytes = layout_.frames[channel] * layout_.sample_bytes;
        for (std::size_t at = layout_.offsets[channel]; at < after.size(); at += layout_.bytes) {
          if (before.compare(at, bytes, after, at, bytes) == 0) continue;
          changed.push_back(channel);
          return true;
        }
        return false;
      });
      first += count;
    }
    return changed;
  }

  Outcome settle_ranges(std::vector<std::string>& warnings) {
    ranges_settled_ = true;
    std::vector<std::size_t> outside;
    std::vector<std::size_t> to_move;
    for (std::size_t channel = 0; channel < header_.channels(); ++channel) {
      if (!quantisers_[channel]) continue;
      const Extent stored = stored_extent(channel);
      if (!header_.storage().contains(stored)) {
        to_move.push_back(channel);
      } else if (!header_.range(channel)->digital().contains(stored)) {
        outside.push_back(channel);
      }
    }
    for (const std::size_t channel : changed_among(outside)) {
      const auto wider =
          widened_range(*header_.range(channel), stored_extent(channel), header_.storage());
      wider ? header_.set_range(channel, *wider) : to_move.push_back(channel);
    }
    for (const std::size_t channel : to_move) move_range(channel, warnings);
    return to_move.empty() ? Outcome::complete : Outcome::needs_second_pass;
  }

  void move_range(std::size_t channel, std::vector<std::string>& warnings) {
    const Channel& about = source_.info.channels[channel];
    const auto text =
        moved_range(*header_.range(channel), stored_extent(channel), header_.storage());
    if (!text) {
      reject(file_.name(), fmt::format("the results of channel '{}' are too large for {} to hold; "
                                       "check the scale of the taps",
                                       about.name, source_.info.format));
    }
    header_.set_range(channel, *text);
    const EdfRange range = *header_.range(channel);
    quantisers_[channel] = {about.gain / range.gain(), range.baseline(), range.digital()};

    constexpr double same_step = 1.001;
    if (std::abs(range.gain() / about.gain) > same_step) {
      warnings.push_back(fmt::format(
          "channel '{}' does not fit {} bits at its step of {:.4g} {}, so it has a coarser one of "
          "{:.4g}; .npy output keeps every digit",
          about.name, 8 * layout_.sample_bytes, std::abs(about.gain), about.unit,
          std::abs(range.gain())));
    }
  }

  EdfSource source_;
  EdfHeader header_;
  EdfRecordLayout layout_;
  os::File& file_;
  BlockShape shape_;
  std::vector<std::optional<Quantiser>> quantisers_;  // None for a channel that is copied.
  std::mutex writing_;
  ThreadPool pool_;
  std::vector<Desk> desks_;
  std::uint64_t written_ = 0;
  bool ranges_settled_ = false;
  bool noted_ = true;
};

}  // namespace

std::unique_ptr<Writer> make_edf_writer(const EdfSource& source, const OutputRequest& request,
                                        OutputFiles& files) {
  return std::make_unique<EdfWriter>(source, request, files);
}

}  // namespace firth::formats
