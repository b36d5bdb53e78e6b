#include "formats/matlab/samples.hpp"

#include <type_traits>
#include <utility>

#include "base/sample_dispatch.hpp"
#include "formats/limits.hpp"
#include "formats/matlab/matio.hpp"
#include "formats/parsing.hpp"
#include "formats/reading/cursor.hpp"

namespace firth::formats {
namespace {

// Each channel of a compressed planar matrix has an inflater, of some 70 KiB.
constexpr std::size_t most_inflated_mat_channels = 2048;

class MatSamples {
 public:
  MatSamples(std::shared_ptr<const os::File> file, const MatNumbers& numbers, const FrameArea& area)
      : file_(std::move(file)),
        numbers_(numbers),
        area_(area),
        lanes_(area.layout == Layout::planar ? area.channels : 1) {
    with_mat_type(numbers.type, [&]<class From>(From) {
      with_sample_type(area.type, [&]<class To>(To) {
        // An array is stored in its own type, or in one that holds less.
        if constexpr (std::is_integral_v<From> || sizeof(From) <= sizeof(To)) {
          if (std::is_floating_point_v<From> && std::is_integral_v<To>) return;
          number_bytes_ = sizeof(From);
          if (!std::is_same_v<From, To> || numbers.big_endian) convert_ = convert<From, To>;
        }
      });
    });
    const std::uint64_t frame_bytes = area.channels * number_bytes_;
    if (frame_bytes == 0 || numbers.bytes != frame_bytes * area.frames.value_or(0)) {
      reject(file_->name(), "is damaged: its matrix does not hold the numbers that it claims");
    }
    if (numbers.compressed) {
      check_count(file_->name(), lanes_.size(), "channels in the columns of a compressed matrix",
                  most_inflated_mat_channels);
    }
  }

  void read(std::uint64_t first, std::size_t count, const Block& block) {
    const std::size_t width = area_.channels / lanes_.size();
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      const std::uint64_t start = ((lane * area_.frames.value_or(0)) + first) * width;
      const View to = block.column(lane);
      if (convert_ == nullptr) {
        read_bytes(lane, start * number_bytes_, leading_bytes(to, count * width));
        continue;
      }
      stored_.reserve(count * width * number_bytes_);
      read_bytes(lane, start * number_bytes_,
                 {stored_.as<std::byte>(), count * width * number_bytes_});
      convert_(stored_.as<char>(), numbers_.big_endian ? std::endian::big : std::endian::little,
               to.data, count * width);
    }
  }

 private:
  // Reads one stretch of the matrix in order: all of it, or one column.
  struct Lane {
    std::unique_ptr<Inflater> inflater;
    std::uint64_t position = 0;
  };

  template <class From, class To>
  static void convert(const char* from, std::endian order, void* to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const From value = load_number<From>(from + (i * sizeof(From)), order);
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 samples are numbers.
      static_cast<To*>(to)[i] = static_cast<To>(value);
    }
  }

  void read_bytes(std::size_t index, std::uint64_t offset, std::span<std::byte> bytes) {
    if (!numbers_.compressed) return file_->read_at(numbers_.offset + offset, bytes);
    Lane& lane = lanes_[index];
    // Starting where the lane before has stopped inflates the matrix once, and not once for each.
    if (!lane.inflater || lane.position > offset) {
      lane.inflater = index == 0 ? make_inflater(*file_, *numbers_.compressed)
                                 : lanes_[index - 1].inflater->copy();
    }
    lane.inflater->read(numbers_.offset + offset, bytes);
    lane.position = offset + bytes.size();
    if (lane.position < numbers_.bytes) return;
    lane.inflater->read(numbers_.compressed->inflated_bytes, {});  // The checksum is at the end.
  }

  std::shared_ptr<const os::File> file_;
  MatNumbers numbers_;
  FrameArea area_;
  std::vector<Lane> lanes_;
  std::size_t number_bytes_ = 0;
  void (*convert_)(const char*, std::endian, void*, std::size_t) = nullptr;
  AlignedBuffer stored_;
};

}  // namespace

ReadFrames mat_frames(std::shared_ptr<const os::File> file, const MatNumbers& numbers,
                      const FrameArea& area) {
  return std::bind_front(&MatSamples::read,
                         std::make_shared<MatSamples>(std::move(file), numbers, area));
}

}  // namespace firth::formats
