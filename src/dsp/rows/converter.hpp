#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "dsp/rows/conversion.hpp"

namespace firth::dsp {

enum class End : std::uint8_t { start, finish };

/// Moves one stage's samples to rows and back as its Conversion says, and does the simplest work on
/// rows. All samples are in its executor's memory. On OpenCL, calls are only enqueued, in order.
class Converter {
 public:
  explicit Converter(Conversion conversion) : conversion_(std::move(conversion)) {}
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  virtual ~Converter() = default;

  [[nodiscard]] const Conversion& conversion() const noexcept { return conversion_; }

  /// Converts input to rows, or rows to output. `channel` is the stage's number for the first.
  void copy(const Samples& from, const Samples& to, std::size_t channel = 0);

  /// Sets rows to zero.
  virtual void clear(const Samples& rows) = 0;

  /// to += from. Both are rows.
  virtual void add(const Samples& from, const Samples& to) = 0;

  /// Fills the rows `padding` with what lies beyond one end of a signal. The rows `signal` are that
  /// end: longer than the padding unless the whole signal is shorter, and not empty.
  virtual void pad(const Samples& signal, End end, Pad pad, const Samples& padding) = 0;

  /// Copies rows to or from host memory, where they have no gaps, and waits for that.
  virtual void read(const Samples& rows, void* to) = 0;
  virtual void write(const void* from, const Samples& rows) = 0;

  /// Appends rows to a saved state, channel by channel.
  void save(const Samples& rows, std::vector<double>& state);

  /// The reverse: takes them off the front of `state`. Throws InvalidArgument if it is too short.
  void restore(std::span<const double>& state, const Samples& rows);

  /// Adds to `totals` what integer output has counted since the last call.
  virtual void collect_counts(std::span<ChannelCounts> totals) = 0;

 private:
  // Neither is given empty samples.
  virtual void to_rows(const Samples& from, const Samples& rows, std::size_t channel) = 0;
  virtual void from_rows(const Samples& rows, const Samples& to, std::size_t channel) = 0;

  Conversion conversion_;
};

[[nodiscard]] std::unique_ptr<Converter> make_converter(schedule::Executor& executor,
                                                        const Conversion& conversion);

/// Takes `count` values off the front of a saved state. Throws InvalidArgument if it has fewer.
[[nodiscard]] std::span<const double> take_values(std::span<const double>& state,
                                                  std::size_t count);

}  // namespace firth::dsp
