// zlib is loaded when a compressed file is met, so that no other start waits for it.
#include "formats/reading/inflater.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/os/library.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

struct Zlib {
  os::Library library = os::Library::load(FIRTH_ZLIB_LIBRARY);
  decltype(&inflateInit2_) start = library.find<decltype(start)>("inflateInit2_");
  decltype(&inflateReset) restart = library.find<decltype(restart)>("inflateReset");
  decltype(&inflateCopy) copy = library.find<decltype(copy)>("inflateCopy");
  decltype(&inflate) run = library.find<decltype(run)>("inflate");
  decltype(&inflateEnd) end = library.find<decltype(end)>("inflateEnd");
};

const Zlib& loaded_zlib() {
  const std::unique_lock lock = os::lock_libraries();  // No fork finds it half loaded.
  static const Zlib zlib;
  return zlib;
}

class ZlibInflater final : public Inflater {
 public:
  ZlibInflater(const os::File& file, const CompressedRange& range) : file_(file), range_(range) {
    constexpr int zlib_or_gzip = MAX_WBITS + 32;
    if (zlib_.start(&stream_, zlib_or_gzip, ZLIB_VERSION, sizeof stream_) != Z_OK)
      throw std::bad_alloc();
  }

  ~ZlibInflater() override { zlib_.end(&stream_); }

  void read(std::uint64_t position, std::span<std::byte> bytes) override {
    if (position < produced_ || failed_) restart();
    failed_ = true;
    while (produced_ < position) {
      std::array<std::byte, buffer_bytes> skipped{};
      fill(std::span(skipped).first(std::min<std::uint64_t>(buffer_bytes, position - produced_)));
    }
    fill(bytes);
    // The checksum follows the last byte.
    if (std::byte extra{}; produced_ == range_.inflated_bytes && inflate_some({&extra, 1}) > 0) {
      refuse("it holds more samples than the header says");
    }
    failed_ = false;
  }

  std::unique_ptr<Inflater> copy() override {
    auto other = std::make_unique<ZlibInflater>(file_, range_);
    if (failed_) return other;
    zlib_.end(&other->stream_);
    if (zlib_.copy(&other->stream_, &stream_) != Z_OK) {
      other->stream_ = {};
      throw std::bad_alloc();
    }
    other->consumed_ = consumed_ - std::exchange(other->stream_.avail_in, 0);
    other->produced_ = produced_;
    other->ended_ = ended_;
    return other;
  }

 private:
  static constexpr std::size_t buffer_bytes = 32U << 10U;

  void restart() {
    zlib_.restart(&stream_);
    stream_.avail_in = 0;
    consumed_ = produced_ = 0;
    ended_ = false;
  }

  void fill(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const std::size_t count = inflate_some(bytes);
      if (count == 0) refuse("it holds fewer samples than the header says");
      bytes = bytes.subspan(count);
    }
  }

  // Returns how many bytes it gave, which is 0 only at the stream's end.
  std::size_t inflate_some(std::span<std::byte> bytes) {
    const auto room = static_cast<uInt>(std::min<std::size_t>(bytes.size(), 1U << 30U));
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = room;
    while (!ended_ && stream_.avail_out == room) {
      if (stream_.avail_in == 0) take_input();
      const int status = zlib_.run(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      ended_ = status == Z_STREAM_END;
      if (!ended_ && status != Z_OK) refuse(stream_.msg == nullptr ? "it is cut off" : stream_.msg);
    }
    produced_ += room - stream_.avail_out;
    return room - stream_.avail_out;
  }

  void take_input() {
    const std::size_t count = std::min<std::uint64_t>(buffer_bytes, range_.bytes - consumed_);
    file_.read_at(range_.offset + consumed_, std::span(input_).first(count));
    consumed_ += count;
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(count);
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    reject(file_.name(), fmt::format("the compressed block at byte {} is damaged: {}",
                                     with_commas(range_.offset), problem));
  }

  const Zlib& zlib_ = loaded_zlib();
  const os::File& file_;
  CompressedRange range_;
  z_stream stream_{};
  std::array<std::byte, buffer_bytes> input_{};
  std::uint64_t consumed_ = 0;
  std::uint64_t produced_ = 0;
  bool ended_ = false;
  bool failed_ = false;  // The last read() threw.
};

}  // namespace

void require_zlib(std::string_view file, std::string_view format) {
  const Zlib& zlib = loaded_zlib();
  if (zlib.start != nullptr) return;
  reject(file, fmt::format("{} files need zlib (zlib1g in Debian), which cannot be loaded: {}",
                           format, zlib.library.error()));
}

std::unique_ptr<Inflater> make_inflater(const os::File& file, const CompressedRange& range) {
  return std::make_unique<ZlibInflater>(file, range);
}

}  // namespace firth::formats
