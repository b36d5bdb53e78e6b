// Writes the samples of EDF and BDF, and gives each channel the range that its results need.
#include "formats/edf/writer.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/arithmetic.hpp"
#include "base/thread_pool.hpp"
#include "formats/edf/output_header.hpp"
#include "formats/edf/samples.hpp"
#include "formats/parsing.hpp"
#include "formats/scale.hpp"

namespace firth::formats {
namespace {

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
        header_(edf_output_header(source, request, warnings_)),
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
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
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
      store_samples(row.slice_frames(first, frames), to);
    }
  }

  // Those of `channels` whose output is not the same as their input. Most differ in the first
  // piece.
  std::vector<std::size_t> changed_among(std::vector<std::size_t> channels) {
    if (layout_.frames != source_.layout.frames) return channels;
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
  std::vector<std::string> warnings_;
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
};

}  // namespace

std::unique_ptr<Writer> make_edf_writer(const EdfSource& source, const OutputRequest& request,
                                        OutputFiles& files) {
  return std::make_unique<EdfWriter>(source, request, files);
}

}  // namespace firth::formats
