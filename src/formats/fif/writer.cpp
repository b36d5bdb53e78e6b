// Any recording as raw FIF. Frames go straight to their places, and the tags around them follow
// when the scales and the length are known.
#include "formats/fif/writer.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/option_name.hpp"
#include "base/sample_dispatch.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/fif/new_info.hpp"
#include "formats/fif/part.hpp"
#include "formats/parsing.hpp"
#include "formats/request.hpp"
#include "formats/scaled_frames.hpp"
#include "formats/sink.hpp"

namespace firth::formats {
namespace fif {
namespace {

// Version 1.4, from no machine and at no time, so that a job always gives the same bytes.
Node blank_id(int kind) {
  return {kind, type::id, big_endian(0x10004, 0, 0, 0, INT32_MAX)};
}

bool is_later_part(const os::Path& path) try {
  return os::status_of(path).kind == os::FileKind::regular &&
         read_part(path).link(previous_part) != nullptr;
} catch (const FileError&) {
  return false;
}

// The files of an output.
class PartWriter {
 public:
  PartWriter(NewInfo info, const FrameArea& area, os::Path path, OutputFiles& files)
      : info_(std::move(info)),
        area_(area),
        frame_bytes_(area.shape().bytes_per_record()),
        path_(std::move(path)),
        files_(&files),
        layout_(lay_out()) {
    file_of(0);
    if (!area.frames) return;
    for (const Run& run : layout_.runs()) {
      if (is_last_of_part(run)) file_of(run.part).reserve(layout_.end_of(run));
    }
    remove_older_parts();
  }

  [[nodiscard]] os::File& first_file() const { return *parts_.front(); }
  [[nodiscard]] std::vector<StoredChannel>& channels() { return info_.channels; }

  [[nodiscard]] std::vector<double> segment_onsets() const {
    std::vector<double> onsets(info_.stretches.size());
    std::ranges::transform(info_.stretches, onsets.begin(), [&](const Stretch& each) {
      return static_cast<double>(each.first_sample) / info_.rate;
    });
    return onsets;
  }

  void write(std::uint64_t first, std::span<const std::byte> frames) {
    if (first + (frames.size() / frame_bytes_) > INT32_MAX) {
      reject(path_.string(), fmt::format("FIF counts up to {} frames", with_commas(INT32_MAX)));
    }
    while (!frames.empty()) {
      const Run& run = layout_.run_of(first);
      const std::uint64_t within = first - run.first;
      const std::size_t count =
          std::min<std::uint64_t>({frames.size() / frame_bytes_, run.frames - within,
                                   layout_.buffer_frames() - (within % layout_.buffer_frames())});
      swapped_.resize(count * frame_bytes_);
      swap_samples(frames.first(swapped_.size()), swapped_.data(), area_.type);
      file_of(run.part).write_at(layout_.offset_of(run, within), swapped_);
      frames = frames.subspan(swapped_.size());
      first += count;
    }
    frames_ = std::max(frames_, first);
  }

  void finish(std::vector<std::string>& warnings) {
    if (!area_.frames) {
      if (frames_ == 0) reject(path_.string(), "FIF cannot hold a recording of no frames");
      info_.stretches.back().frames = frames_;
      layout_ = lay_out();
      remove_older_parts();
    }
    std::size_t started = 0;
    for (const Run& run : layout_.runs()) {
      os::File& file = file_of(run.part);
      if (run.part == started) file.write_at(0, bytes_of(head(started++, run.first_sample)));
      write_tags(run, file);
      if (is_last_of_part(run)) file.write_at(layout_.end_of(run), bytes_of(tail(run.part)));
    }
    warnings.insert(warnings.end(), info_.warnings.begin(), info_.warnings.end());
  }

 private:
  [[nodiscard]] FrameLayout lay_out() const {
    // Only the first part has the annotations, and only the link to it is of another length.
    const std::size_t later = head(1, 0).size() - link(previous_part, 0).size();
    return {info_.stretches, frame_bytes_, info_.rate, [&](std::size_t part) {
              return part == 0 ? head(0, 0).size() : later + link(previous_part, part - 1).size();
            }};
  }

  [[nodiscard]] bool is_last_of_part(const Run& run) const {
    return &run == &layout_.runs().back() || std::next(&run)->part != run.part;
  }

  os::File& file_of(std::size_t part) {
    while (parts_.size() <= part) parts_.push_back(&files_->add(part_path(path_, parts_.size())));
    return *parts_[part];
  }

  // Those of a longer recording that had this name.
  void remove_older_parts() {
    for (std::size_t part = parts_.size(); is_later_part(part_path(path_, part)); ++part) {
      files_->remove(part_path(path_, part));
    }
  }

  [[nodiscard]] std::string link(int role, std::size_t part) const {
    std::string bytes;
    new_block(block::link, {integer_tag(tag::link_role, role),
                            text_tag(tag::link_name, part_path(path_, part).filename().string()),
                            integer_tag(tag::link_number, static_cast<std::int64_t>(part))})
        .append_to(bytes);
    return bytes;
  }

  [[nodiscard]] std::string head(std::size_t part, std::int64_t first_sample) const {
    std::string bytes;
    blank_id(tag::file_id).append_to(bytes);
    integer_tag(tag::directory_pointer, -1).append_to(bytes);
    integer_tag(tag::block_start, block::measurement).append_to(bytes);
    blank_id(tag::block_id).append_to(bytes);
    info_.measurement_info().append_to(bytes);
    if (info_.annotations && part == 0) info_.annotations->append_to(bytes);
    integer_tag(tag::block_start, info_.data_block).append_to(bytes);
    integer_tag(tag::first_sample, first_sample).append_to(bytes);
    return part == 0 ? bytes : bytes + link(previous_part, part - 1);
  }

  [[nodiscard]] std::string tail(std::size_t part) const {
    std::string bytes = part + 1 < parts_.size() ? link(next_part, part + 1) : "";
    integer_tag(tag::block_end, info_.data_block).append_to(bytes);
    integer_tag(tag::block_end, block::measurement).append_to(bytes);
    return bytes + big_endian(tag::nothing, 0, 0, -1);
  }

  void write_tags(const Run& run, os::File& file) const {
    if (run.skipped > 0) {
      std::string skip;
      integer_tag(tag::skipped_buffers, run.skipped).append_to(skip);
      file.write_at(run.offset - skip_bytes, bytes_of(skip));
    }
    for (std::uint64_t frame = 0; frame < run.frames; frame += layout_.buffer_frames()) {
      const std::uint64_t size =
          std::min<std::uint64_t>(layout_.buffer_frames(), run.frames - frame) * frame_bytes_;
      file.write_at(
          layout_.offset_of(run, frame) - head_bytes,
          bytes_of(big_endian(tag::buffer, info_.buffer_type, static_cast<int>(size), 0)));
    }
  }

  NewInfo info_;
  FrameArea area_;
  std::size_t frame_bytes_;
  os::Path path_;
  OutputFiles* files_;
  FrameLayout layout_;
  std::vector<os::File*> parts_;
  std::vector<std::byte> swapped_;
  std::uint64_t frames_ = 0;
};

// Floating-point samples, or integers that stay as they are.
class PlainFifWriter final : public Writer {
 public:
  PlainFifWriter(PartWriter parts, BlockShape shape, std::optional<std::size_t> status)
      : parts_(std::move(parts)), shape_(std::move(shape)), status_(status) {}

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  [[nodiscard]] std::vector<double> segment_onsets() const override {
    return parts_.segment_onsets();
  }

  void write(const Block& frames, std::size_t records) override {
    if (status_) keep_trigger_bits(frames.column(*status_).slice_frames(0, records));
    parts_.write(written_, leading_bytes(frames.column(0), records * shape_.columns.size()));
    written_ += records;
  }

  Outcome finish(std::vector<std::string>& warnings) override {
    parts_.finish(warnings);
    if (status_)
      warnings.emplace_back(
          "FIF has the lower 17 bits of 'Status', as MNE reads them, and not the amplifier's 7 "
          "above");
    return Outcome::complete;
  }

 private:
  static void keep_trigger_bits(View status) {
    with_sample_type(status.type, [&]<class T>(T) {
      for (std::size_t frame = 0; frame < status.frames; ++frame) {
        T& code = *static_cast<T*>(status.at(0, frame));
        code = static_cast<T>(std::lround(static_cast<double>(code)) & 0x1FFFF);
      }
    });
  }

  PartWriter parts_;
  BlockShape shape_;
  std::optional<std::size_t> status_;  // The column of BioSemi's Status.
  std::uint64_t written_ = 0;
};

// Integers, whose calibrations follow the results.
class ScaledFifWriter final : public ScaledFrameWriter {
 public:
  ScaledFifWriter(PartWriter parts, const FrameArea& area, const RecordingInfo& info,
                  const OutputRequest& request)
      : ScaledFrameWriter(
            parts.first_file(), {.type = area.type, .channels = area.channels}, info, request,
            is_integer(info.type) ? StepPolicy::fit_results : StepPolicy::use_all_bits),
        parts_(std::move(parts)),
        path_(request.path) {}

  [[nodiscard]] std::vector<double> segment_onsets() const override {
    return parts_.segment_onsets();
  }

 private:
  void store(std::uint64_t first, std::span<const std::byte> bytes) override {
    parts_.write(first / shape().columns.size(), bytes);
  }

  void state_steps(std::span<double> steps) override {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i] == 1) continue;
      float& calibration = parts_.channels()[i].calibration;
      const double old = calibration;
      const double wanted = round_up_to_three_digits(old * steps[i]);
      if (!(std::abs(wanted) > 1e-37 && std::abs(wanted) < 1e38)) {
        reject(path_.string(),
               fmt::format("FIF has no scale for the results of '{}'", channel(i).name));
      }
      calibration = static_cast<float>(wanted);
      steps[i] = calibration / old;
    }
  }

  void write_header(std::vector<std::string>& warnings) override { parts_.finish(warnings); }

  PartWriter parts_;
  os::Path path_;
};

// BioSemi has the amplifier's state above its trigger codes, where MNE would find events in it.
std::optional<std::size_t> biosemi_status(const RecordingInfo& info, const OutputRequest& request) {
  for (std::size_t i = 0; i < request.channels.size() && info.format.starts_with("BDF"); ++i) {
    const Channel& channel = request.channels[i].description;
    if (channel.kind == ChannelKind::trigger && is_status_label(channel.name)) return i;
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Writer> make_writer(const Source& source, const OutputRequest& wanted,
                                    OutputFiles& files) {
  const RecordingInfo& info = source.info;
  OutputRequest request = request_for_sink(source.input, wanted, format_name);
  require_one_sink_rate(format_name, request);
  const bool stays =
      keeps_signed_integers(source.input, request) && request.type.value_or(info.type) == info.type;
  if (!stays) refuse_scaling_a_pipe(info, request);
  const FrameArea area{
      .type = request.type.value_or(stays ? info.type : sink_float_type(info, request)),
      .channels = request.channels.size(),
      .frames = output_frames(info, request)};
  if (area.type == SampleType::uint16) {
    throw InvalidArgument(fmt::format("{}: FIF cannot hold uint16; leave out {}",
                                      request.path.string(), option_name("out-dtype")));
  }
  const bool is_scaled = is_integer(area.type) && !stays;
  const std::optional<std::size_t> status =
      is_scaled ? std::nullopt : biosemi_status(info, request);
  std::vector<std::string> renamed;
  number_repeated_names(format_name, request, renamed);
  NewInfo made(source, request, area.type);
  made.warnings.insert(made.warnings.end(), renamed.begin(), renamed.end());
  PartWriter parts(std::move(made), area, request.path, files);
  if (is_scaled) return std::make_unique<ScaledFifWriter>(std::move(parts), area, info, request);
  return std::make_unique<PlainFifWriter>(std::move(parts), area.shape(), status);
}

}  // namespace fif

std::unique_ptr<Writer> make_fif_sink(const Reader& input, const OutputRequest& request,
                                      OutputFiles& files) {
  return fif::make_writer({input, input.info(), {}}, request, files);
}

}  // namespace firth::formats
