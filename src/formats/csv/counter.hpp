// A table's column of row or packet numbers, whose jumps show where rows were lost.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace firth::formats {

/// The modulus of a counter that made these steps, or 0 if it has not wrapped.
[[nodiscard]] double wrap_of(std::span<const double> steps);

class FrameCounter {
 public:
  struct Jump {
    std::uint64_t frame = 0;
    std::uint64_t line = 0;
    double lost_frames = 0;  ///< 0 if the counter started again.
  };

  /// `first_steps` are from each of its first values to the next.
  explicit FrameCounter(std::span<const double> first_steps);

  /// Takes the value of a frame, which is NaN if it is missing.
  void add(double value, std::uint64_t frame, std::uint64_t line);

  /// Whether it went up by one step in nearly every frame.
  [[nodiscard]] bool counts_frames() const noexcept;

  /// Whether it counted something, such as packets, and so is no signal.
  [[nodiscard]] bool counts() const noexcept;

  /// Only a device's own counter wraps. Other numbers may have been left by an editor of the rows.
  [[nodiscard]] bool wraps() const noexcept { return wrap_ > 0; }

  [[nodiscard]] const std::vector<Jump>& jumps() const noexcept { return jumps_; }

 private:
  double step_ = 1;
  double wrap_;
  std::optional<double> last_;
  std::uint64_t last_frame_ = 0;
  std::uint64_t rises_ = 0;
  std::uint64_t falls_ = 0;
  std::uint64_t irregular_ = 0;
  std::vector<Jump> jumps_;
};

}  // namespace firth::formats
