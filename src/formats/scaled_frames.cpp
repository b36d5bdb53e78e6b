#include "formats/scaled_frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/copy_samples.hpp"
#include "base/option_name.hpp"
#include "firth/error.hpp"

namespace firth::formats {
namespace {

// Interleaved pieces stay in the cache while they are transposed. Planar ones are written a row at
// a time, so their rows must be worth a system call.
std::size_t frames_per_piece(const FrameArea& area) {
  constexpr std::size_t least_frames = 64;
  const std::size_t bytes = area.layout == Layout::planar ? 4U << 20U : 256U << 10U;
  return std::max(least_frames, bytes / area.shape().bytes_per_record());
}

}  // namespace

ScaledFrameWriter::ScaledFrameWriter(os::File& file, const FrameArea& area,
                                     const RecordingInfo& info, const OutputRequest& request,
                                     StepPolicy policy)
    : file_(file),
      area_(area),
      info_(info),
      channels_(request.channels),
      shape_(area.shape()),
      pool_(writing_threads(request)),
      scales_(info, request, {area.channels, Storage{signed_range(8 * size_of(area.type))}}, policy,
              pool_.threads()),
      piece_frames_(frames_per_piece(area)) {
  file_.reserve(area.offset + (area.frames.value_or(0) * shape_.bytes_per_record()));
  if (policy != StepPolicy::keep_unless_clipped || area.layout == Layout::planar) start_measuring();
}

void ScaledFrameWriter::start_measuring() {
  pass_ = Pass::measuring;
  shape_.layout = Layout::planar;
  for (std::size_t worker = 0; worker < pool_.threads(); ++worker) {
    scratch_.push_back({Block(shape_, piece_frames_), {}});
  }
  for (std::size_t column = 0; column < area_.channels; ++column) {
    // Another format's stored values may have an offset, or a value that marks a missing sample.
    const bool is_copied = !channels_[column].filtered && info_.type == area_.type &&
                           channel(column).baseline == 0 && info_.format != "WFDB";
    if (!is_copied) {
      shape_.columns[column].type = scales_.result_type(column);
    }
  }
}

void ScaledFrameWriter::write(const Block& block, std::size_t records) {
  if (pass_ == Pass::as_stored) {
    write_samples(written_ * area_.channels,
                  leading_bytes(block.column(0), records * area_.channels));
  } else {
    pool_.run(divide_up(records, piece_frames_), [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * piece_frames_;
      write_piece(block, first, std::min(piece_frames_, records - first), worker);
    });
  }
  written_ += records;
}

void ScaledFrameWriter::write_piece(const Block& block, std::size_t first, std::size_t count,
                                    std::size_t worker) {
  Scratch& scratch = scratch_[worker];
  for (std::size_t column = 0; column < area_.channels; ++column) {
    const View from = block.column(column).slice_frames(first, count);
    const View row = scratch.rows.column(column);
    if (is_integer(from.type)) {
      std::memcpy(row.data, from.data, count * size_of(from.type));
    } else {
      scales_.round(column, from, row, worker);
    }
    if (area_.layout == Layout::interleaved) continue;
    write_samples((column * area_.frames.value_or(0)) + written_ + first,
                  leading_bytes(row, count));
  }
  if (area_.layout == Layout::planar) return;

  scratch.frames.reserve(piece_frames_ * area_.channels * size_of(area_.type));
  const View frames =
      dense_view(scratch.frames.data(), area_.type, area_.channels, count, Layout::interleaved);
  ThreadPool this_thread(1);
  copy_samples(scratch.rows.all().slice_frames(0, count), frames, this_thread);
  write_samples((written_ + first) * area_.channels, leading_bytes(frames, count * area_.channels));
}

void ScaledFrameWriter::write_samples(std::uint64_t first, std::span<const std::byte> bytes) {
  const std::scoped_lock lock(writing_);  // Waiting inside the system would spin.
  store(first, bytes);
}

void ScaledFrameWriter::store(std::uint64_t first, std::span<const std::byte> bytes) {
  file_.write_at(area_.offset + (first * size_of(area_.type)), bytes);
}

void ScaledFrameWriter::take_clipped_counts(std::span<const std::uint64_t> counts) {
  clipped_ = false;
  for (std::size_t column = 0; column < counts.size(); ++column) {
    const std::optional<std::size_t> source = channels_[column].source;
    const bool has_new_unit = source && info_.channels[*source].unit != channel(column).unit;
    clipped_ = clipped_ || (counts[column] > 0 && !has_new_unit);
  }
}

// Returns whether any step changes.
bool ScaledFrameWriter::choose_steps() {
  std::vector<double> steps(area_.channels, 1);
  for (std::size_t column = 0; column < area_.channels; ++column) {
    steps[column] = scales_.needed_step(column).value_or(1);
    if (steps[column] == 1 || channels_[column].filtered ||
        channel(column).kind == ChannelKind::signal) {
      continue;
    }
    throw InvalidArgument(fmt::format("{}: the codes of channel '{}' do not fit {}; leave out {}",
                                      file_.name(), channel(column).name, name_of(area_.type),
                                      option_name("out-dtype")));
  }
  if (std::ranges::all_of(steps, [](double step) { return step == 1; })) return false;
  state_steps(steps);
  for (std::size_t column = 0; column < area_.channels; ++column) {
    if (steps[column] == 1) continue;
    scales_.set_scale(column, scales_.scale_with_step(column, steps[column]));
    shape_.columns[column].type = scales_.result_type(column);
  }
  return true;
}

Outcome ScaledFrameWriter::finish(std::vector<std::string>& warnings) {
  written_ = 0;
  if (pass_ == Pass::as_stored && clipped_) {
    start_measuring();
    return Outcome::needs_second_pass;
  }
  if (pass_ == Pass::measuring && choose_steps()) {
    pass_ = Pass::rescaled;
    return Outcome::needs_second_pass;
  }
  scales_.add_warnings(warnings);
  write_header(warnings);
  return Outcome::complete;
}

}  // namespace firth::formats
