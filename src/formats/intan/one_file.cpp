// Intan's traditional file. A data block has 60 or 128 time stamps, and then a row of samples for
// each channel, or one row of words for all the digital inputs and one for the outputs.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/intan/storage.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

class IntanBlocks final : public IntanStorage {
 public:
  IntanBlocks(os::File file, std::uint64_t offset, const IntanHeader& header, RecordingInfo& info)
      : file_(std::move(file)),
        offset_(offset),
        block_frames_(header.block_frames),
        block_words_(2 * block_frames_) {
    const IntanChannel* before = nullptr;
    for (const IntanChannel& channel : header.channels) {
      const bool shared = channel.is_digital() && before && before->signal == channel.signal;
      rows_.push_back(
          {shared ? rows_.back().start : block_words_, channel.divider, word_of(channel)});
      if (!shared) block_words_ += block_frames_ / channel.divider;
      before = &channel;
    }

    const Cursor whole(file_);
    blocks_ = (whole.size() - offset_) / block_bytes();
    if (blocks_ == 0) {
      reject(file_.name(),
             fmt::format("the file is cut off: {} bytes follow the header, and one "
                         "data block needs {}",
                         with_commas(whole.size() - offset_), with_commas(block_bytes())));
    }
    if (start_of(blocks_) != whole.size()) {
      info.warnings.push_back(cut_off_warning(whole, start_of(blocks_), "data block"));
    }
  }

  [[nodiscard]] std::uint64_t frames() const noexcept override { return blocks_ * block_frames_; }

  void read_stamps(std::uint64_t first, std::span<std::uint32_t> stamps) override {
    while (!stamps.empty()) {
      const std::size_t skipped = first % block_frames_;
      const std::size_t count = std::min(stamps.size(), block_frames_ - skipped);
      file_.read_at(start_of(first / block_frames_) + (skipped * sizeof(std::uint32_t)),
                    std::as_writable_bytes(stamps.first(count)));
      stamps = stamps.subspan(count);
      first += count;
    }
  }

  void read(std::span<const std::size_t> channels, std::uint64_t first, std::size_t count,
            const Block& block) override {
    constexpr std::size_t buffer_bytes = 256U << 10U;  // It stays in the cache.
    const std::size_t blocks_at_once = divide_up(buffer_bytes, block_bytes());
    buffer_.reserve(blocks_at_once * block_bytes());
    const std::uint64_t first_block = first / block_frames_;
    const std::uint64_t end_block = divide_up(first + count, block_frames_);
    for (std::uint64_t index = first_block; index < end_block; ++index) {
      const std::size_t place = (index - first_block) % blocks_at_once;
      if (place == 0) {
        const std::size_t blocks = std::min<std::uint64_t>(blocks_at_once, end_block - index);
        file_.read_at(start_of(index), {buffer_.as<std::byte>(), blocks * block_bytes()});
      }
      const std::uint64_t from = std::max(first, index * block_frames_);
      const std::size_t frames = std::min(first + count, (index + 1) * block_frames_) - from;
      const std::uint16_t* const words = buffer_.as<std::uint16_t>() + (place * block_words_);
      for (std::size_t column = 0; column < channels.size(); ++column) {
        const Row& row = rows_[channels[column]];
        row.word.convert(words + row.start + (from % block_frames_ / row.divider), 1,
                         frames / row.divider,
                         block.column(column).at(0, (from - first) / row.divider));
      }
    }
  }

 private:
  struct Row {
    std::size_t start = 0;  // In words of a data block.
    std::size_t divider = 1;
    IntanWord word;
  };

  static IntanWord word_of(const IntanChannel& channel) {
    if (channel.is_digital()) return IntanWord::as_bit(channel.line);
    return channel.signal == IntanSignal::temperature ? IntanWord::as_signed()
                                                      : IntanWord::as_unsigned();
  }

  [[nodiscard]] std::size_t block_bytes() const { return block_words_ * sizeof(std::uint16_t); }
  [[nodiscard]] std::uint64_t start_of(std::uint64_t block) const {
    return offset_ + (block * block_bytes());
  }

  os::File file_;
  std::uint64_t offset_;
  std::size_t block_frames_;
  std::size_t block_words_;
  std::uint64_t blocks_ = 0;
  std::vector<Row> rows_;
  AlignedBuffer buffer_;
};

}  // namespace

std::unique_ptr<IntanStorage> open_intan_blocks(os::File file, std::uint64_t offset,
                                                const IntanHeader& header, RecordingInfo& info) {
  return std::make_unique<IntanBlocks>(std::move(file), offset, header, info);
}

}  // namespace firth::formats
