#include "formats/wfdb/signal_file.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/arithmetic.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

WfdbSignalFile::WfdbSignalFile(const os::Path& path, const WfdbHeader& header, WfdbGroup group)
    : file_(open_regular(path)), group_(std::move(group)), sums_(1) {
  for (std::size_t i = group_.first_signal; i < group_.first_signal + group_.signals; ++i) {
    frames_per_record_.push_back(header.channels()[i].frames_per_record);
    sums_.front().push_back(header.signals()[i].initial);
  }
  if (group_.packing->coding != WfdbCoding::flac) return;
  flac_ = open_flac(file_);
  if (flac_->channels != group_.signals || flac_->bits > group_.packing->bits ||
      std::ranges::min(frames_per_record_) != std::ranges::max(frames_per_record_)) {
    reject(file_.name(), "its channels, bits or rates are not those that the header gives");
  }
}

std::uint64_t WfdbSignalFile::sample_bytes() const {
  const std::uint64_t size = file_.status().size;
  return size - std::min(size, group_.offset);
}

// In FLAC, the offset counts samples.
std::uint64_t WfdbSignalFile::records() const {
  if (flac_)
    return (flac_->frames - std::min(flac_->frames, group_.offset)) / frames_per_record_.front();
  return group_.packing->samples_in(sample_bytes()) / group_.samples_per_record;
}

std::uint64_t WfdbSignalFile::bytes_after(std::uint64_t records) const {
  const WfdbPacking& packing = *group_.packing;
  const std::uint64_t unit = std::max<std::size_t>(packing.unit_samples, 2);
  const std::uint64_t all =
      flac_ ? packing.bytes(this->records() * group_.samples_per_record) : sample_bytes();
  return all - std::min(all, packing.bytes(round_up(records * group_.samples_per_record, unit)));
}

void WfdbSignalFile::read(std::uint64_t first, std::size_t count,
                          std::vector<std::int32_t>& samples) {
  if (flac_) return read_flac(first, count, samples);
  if (group_.packing->coding == WfdbCoding::differences)
    return read_differences(first, count, samples);
  unpack(first, count, samples);
}

void WfdbSignalFile::unpack(std::uint64_t first, std::size_t count,
                            std::vector<std::int32_t>& samples) const {
  const WfdbPacking& packing = *group_.packing;
  const std::uint64_t start = first * group_.samples_per_record;
  const std::size_t lead = start % packing.unit_samples;
  const std::size_t wanted = lead + (count * group_.samples_per_record);
  std::string bytes =
      read_text(file_, group_.offset + packing.bytes(start - lead), packing.bytes(wanted));
  samples.resize(round_up(wanted, packing.unit_samples));
  bytes.resize(packing.bytes(samples.size()));
  packing.unpack(bytes, samples);
  samples.resize(wanted);
  samples.erase(samples.begin(), samples.begin() + static_cast<std::ptrdiff_t>(lead));
}

// FLAC interleaves the signals sample by sample, even within one of the record's frames.
void WfdbSignalFile::read_flac(std::uint64_t first, std::size_t count,
                               std::vector<std::int32_t>& samples) {
  const std::size_t each = frames_per_record_.front();
  std::vector<std::int32_t> decoded(count * group_.samples_per_record);
  flac_->read(group_.offset + (first * each), decoded);
  samples.resize(decoded.size());
  for (std::size_t frame = 0; frame < count * each; ++frame) {
    for (std::size_t signal = 0; signal < group_.signals; ++signal) {
      samples[(frame / each * group_.samples_per_record) + (signal * each) + (frame % each)] =
          decoded[(frame * group_.signals) + signal];
    }
  }
}

void WfdbSignalFile::read_differences(std::uint64_t first, std::size_t count,
                                      std::vector<std::int32_t>& samples) {
  const std::size_t stretch = std::max<std::size_t>(16, (16U << 10U) / group_.samples_per_record);
  const std::uint64_t end = first + count;
  samples.clear();
  std::vector<std::int32_t> piece;
  for (std::uint64_t index = std::min<std::uint64_t>(first / stretch, sums_.size() - 1);
       index * stretch < end; ++index) {
    const std::uint64_t start = index * stretch;
    const std::size_t frames = std::min<std::uint64_t>(stretch, end - start);
    unpack(start, frames, piece);
    std::vector<std::int32_t> sums = sums_[index];
    for (auto sample = piece.begin(); sample != piece.end();) {
      for (std::size_t signal = 0; signal < sums.size(); ++signal) {
        for (std::size_t k = 0; k < frames_per_record_[signal]; ++k, ++sample) {
          if (std::abs(std::int64_t{sums[signal]} + *sample) > INT16_MAX) {
            reject(file_.name(), "its differences add up to more than 16 bits hold");
          }
          *sample = sums[signal] += *sample;
        }
      }
    }
    if (frames == stretch && index + 1 == sums_.size()) sums_.push_back(std::move(sums));
    const std::uint64_t unwanted = std::min<std::uint64_t>(frames, first - std::min(first, start));
    samples.insert(
        samples.end(),
        piece.begin() + static_cast<std::ptrdiff_t>(unwanted * group_.samples_per_record),
        piece.end());
  }
}

}  // namespace firth::formats
