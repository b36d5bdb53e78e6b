// The header of an EDF, EDF+, BDF or BDF+ file. It is kept as text, so that what is not changed is
// written back byte for byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"
#include "firth/recording.hpp"
#include "formats/edf/range.hpp"

namespace firth::formats {

/// The fields that each channel has, in the header's order.
enum class EdfField : std::uint8_t {
  label,
  transducer,
  unit,
  physical_min,
  physical_max,
  digital_min,
  digital_max,
  prefilter,
  frames,
};

/// Some of the fields of the whole file.
enum class EdfFileField : std::uint8_t { patient, recording, date, time, variant, record_seconds };

/// Where each channel lies in a record.
struct EdfRecordLayout {
  std::size_t sample_bytes = 2;
  std::vector<std::size_t> frames;
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;

  /// How many records to move at once: enough to make a system call worth while, and few enough to
  /// stay in the cache while they are taken apart or put together.
  [[nodiscard]] std::size_t records_per_piece() const noexcept;
};

class EdfHeader {
 public:
  static constexpr std::size_t prefilter_width = 80;

  /// Throws FileError unless the file starts with a whole header that gives its records a size.
  explicit EdfHeader(const os::File& file);

  /// With only its version and sizes filled in.
  EdfHeader(bool is_bdf, std::size_t channels);

  [[nodiscard]] static std::size_t width_of(EdfField which) noexcept;

  [[nodiscard]] const std::string& text() const noexcept { return text_; }
  [[nodiscard]] std::size_t channels() const noexcept { return channels_; }
  [[nodiscard]] bool is_bdf() const noexcept { return text_.front() == '\xFF'; }
  [[nodiscard]] bool is_plus() const noexcept;
  [[nodiscard]] bool may_have_gaps() const noexcept;

  /// The number of records that it claims; a recorder that did not finish leaves −1.
  [[nodiscard]] std::optional<std::int64_t> records() const;
  [[nodiscard]] std::optional<double> record_seconds() const;

  /// Nothing if it has been left out, or is no date.
  [[nodiscard]] std::optional<ClockTime> start() const;

  /// Without its padding.
  [[nodiscard]] std::string_view field(EdfFileField which) const;
  [[nodiscard]] std::string_view field(EdfField which, std::size_t channel) const;

  /// Nothing if the four fields make no scale.
  [[nodiscard]] std::optional<EdfRange> range(std::size_t channel) const;

  [[nodiscard]] EdfRecordLayout layout() const;

  /// The values that a sample can hold.
  [[nodiscard]] Extent storage() const noexcept;

  /// What does not fit the field is cut off.
  void set_field(EdfFileField which, std::string_view value);
  void set_field(EdfField which, std::size_t channel, std::string_view value);
  void set_range(std::size_t channel, const EdfRangeText& range);
  void set_records(std::uint64_t count);

 private:
  std::string text_;
  std::size_t channels_ = 0;
};

}  // namespace firth::formats
