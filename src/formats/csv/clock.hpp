// A table's time column, which gives its rate and its gaps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/recording.hpp"
#include "formats/csv/layout.hpp"

namespace firth::formats {

/// Follows the times of a table's frames, in memory that grows only with its gaps.
class CsvClock {
 public:
  /// Gives their roles to the columns that hold times or row numbers, and returns a clock for the
  /// first of time. `frames` are the first lines of frames.
  [[nodiscard]] static std::optional<CsvClock> find(std::span<const SampleLine> frames,
                                                    CsvLayout& layout, RecordingInfo& info);

  [[nodiscard]] std::size_t column() const noexcept { return column_; }

  /// Takes the cell of the next frame. Returns false if it is neither a time nor missing.
  [[nodiscard]] bool add(std::string_view cell);

  /// Sets the segments, and returns the rate unless there is just one time. A rate that the user
  /// has `given` decides the unit where the file names none. Throws FileError.
  [[nodiscard]] std::optional<double> finish(std::optional<double> given,
                                             RecordingInfo& info) const;

 private:
  CsvClock(std::size_t column, const CsvLayout& layout, std::span<const SampleLine> frames);

  [[nodiscard]] std::optional<double> time_in(std::string_view cell) const;
  [[nodiscard]] double rounded_rate(double unit) const;
  [[nodiscard]] double choose_unit(std::optional<double> given, RecordingInfo& info) const;

  // A table with more is not evenly sampled.
  static constexpr std::size_t most_segments = 1U << 20U;

  std::size_t column_;
  std::string name_;
  DecimalMark decimal_;
  bool time_of_day_ = false;
  std::optional<double> unit_;  // In seconds.
  double gap_ = 0;              // The longest step that is no gap.

  std::uint64_t frames_ = 0;
  std::optional<double> last_time_;
  std::uint64_t last_frame_ = 0;
  double last_step_ = 1;
  double elapsed_ = 0;  // Since the first time, gaps included.
  std::vector<Segment> segments_ = {{}};

  // Of the steps that are no gaps.
  double span_ = 0;
  std::uint64_t steps_ = 0;
  double shortest_ = std::numeric_limits<double>::infinity();
  double longest_ = 0;
};

}  // namespace firth::formats
