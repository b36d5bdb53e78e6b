// Writes EDF and BDF. The first pass rounds every channel on its old scale and notes how far it
// reaches. That nearly always settles the matter, with the old range or a wider one; only a channel
// that its storage cannot hold gets a new scale, and with it a second pass.
#include "formats/edf/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/edf/samples.hpp"
#include "formats/parsing.hpp"
#include "formats/scale.hpp"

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

// A shorter record is not worth a call of its own to round it.
constexpr std::size_t least_frames_in_place = 256;

struct EdfScratch {
  AlignedBuffer piece;
  AlignedBuffer row;
};

class EdfWriter final : public Writer {
 public:
  EdfWriter(const EdfSource& source, const OutputRequest& request, OutputFiles& files)
      : source_(source),
        header_(output_header(source, request)),
        layout_(header_.layout()),
        file_(files.add(request.path)),
        shape_{Layout::planar},
        pool_(writing_threads(request)),
        scratch_(pool_.threads()),
        scales_(source.info, request,
                {header_.channels(), Storage{.range = header_.storage(), .has_offset = true}},
                StepPolicy::fit_results, pool_.threads()) {
    for (const auto& [index, filtered, note] : request.channels) {
      shape_.columns.push_back(
          {filtered ? scales_.result_type(index) : source.info.type, layout_.frames[index]});
      if (filtered) noted_ = add_note(header_, index, note) && noted_;
    }
    file_.reserve(offset_of(*source.info.records));
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  // Rounding takes as long as writing does, so a few threads take pieces in turn.
  void write(const Block& block, std::size_t records) override {
    const std::size_t most = layout_.records_per_piece();
    pool_.run(divide_up(records, most), [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * most;
      write_piece(block, first, std::min(most, records - first), worker);
    });
    written_ += records;
  }

  [[nodiscard]] bool has_scale() const noexcept override { return true; }

  Outcome finish(std::vector<std::string>& warnings) override {
    if (!ranges_settled_ && settle_ranges() == Outcome::needs_second_pass) {
      written_ = 0;
      return Outcome::needs_second_pass;
    }
    scales_.add_warnings(warnings);
    file_.write_at(0, bytes_of(header_.text()));
    if (!noted_) warnings.push_back(file_.name() + ": its header has no room to note the cut-offs");
    return Outcome::complete;
  }

 private:
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t record) const {
    return header_.text().size() + (record * layout_.bytes);
  }

  void write_piece(const Block& block, std::size_t first, std::size_t records, std::size_t worker) {
    EdfScratch& scratch = scratch_[worker];
    scratch.piece.reserve(records * layout_.bytes);
    for (std::size_t channel = 0; channel < header_.channels(); ++channel) {
      const std::size_t frames = layout_.frames[channel];
      const View row = block.column(channel).slice_frames(first * frames, records * frames);
      std::byte* const to = scratch.piece.as<std::byte>() + layout_.offsets[channel];
      if (is_integer(row.type)) {
        scatter(row, frames, to);
      } else if (header_.is_bdf() || frames < least_frames_in_place) {
        scratch.row.reserve(row.frames * size_of(source_.info.type));
        const View stored =
            dense_view(scratch.row.data(), source_.info.type, 1, row.frames, Layout::planar);
        scales_.round(channel, row, stored, worker);
        scatter(stored, frames, to);
      } else {
        for (std::size_t record = 0; record < records; ++record) {
          const View stored = dense_view<void>(to + (record * layout_.bytes), SampleType::int16, 1,
                                               frames, Layout::planar);
          scales_.round(channel, row.slice_frames(record * frames, frames), stored, worker);
        }
      }
    }
    const std::scoped_lock lock(writing_);  // Waiting inside the system would spin.
    file_.write_at(offset_of(written_ + first),
                   {scratch.piece.as<std::byte>(), records * layout_.bytes});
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

  // A range that is too narrow is only widened in the header, if 8 characters allow it.
  Outcome settle_ranges() {
    ranges_settled_ = true;
    std::vector<std::size_t> outside;
    std::map<std::size_t, double> steps;
    for (std::size_t channel = 0; channel < header_.channels(); ++channel) {
      if (is_integer(shape_.columns[channel].type)) continue;
      if (const std::optional<double> step = scales_.needed_step(channel)) {
        steps[channel] = *step;
      } else if (!header_.range(channel)->digital().contains(stored_extent(channel))) {
        outside.push_back(channel);
      }
    }
    for (const std::size_t channel : changed_among(outside)) {
      if (const auto wider =
              widened_range(*header_.range(channel), stored_extent(channel), header_.storage())) {
        header_.set_range(channel, *wider);
      } else {
        steps[channel] = 1;
      }
    }
    for (const auto& [channel, step] : steps) set_step(channel, step);
    return steps.empty() ? Outcome::complete : Outcome::needs_second_pass;
  }

  [[nodiscard]] Extent stored_extent(std::size_t channel) const {
    return scales_.stored_extent(channel, scales_.scale(channel));
  }

  void set_step(std::size_t channel, double step) {
    const double old_gain = source_.info.channels[channel].gain;
    const Scale wanted = scales_.scale_with_step(channel, step);
    const auto text = new_range(old_gain * step, wanted.baseline,
                                scales_.stored_extent(channel, wanted), header_.storage());
    if (!text) scales_.refuse_as_too_large(channel);
    header_.set_range(channel, *text);
    const std::optional<EdfRange> stated = header_.range(channel);
    if (!stated) scales_.refuse_as_too_large(channel);
    scales_.set_scale(channel, {stated->gain() / old_gain, stated->baseline()});
  }

  EdfSource source_;
  EdfHeader header_;
  EdfRecordLayout layout_;
  os::File& file_;
  BlockShape shape_;
  std::mutex writing_;
  ThreadPool pool_;
  std::vector<EdfScratch> scratch_;
  OutputScales scales_;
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
