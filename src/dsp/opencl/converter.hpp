#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "dsp/backend.hpp"
#include "dsp/coding.hpp"
#include "dsp/opencl/staging.hpp"
#include "dsp/opencl/workplace.hpp"

namespace firth::dsp::opencl {

/// Moves one stream's samples, wherever they are, to rows on a device and back, as its Coding says.
///
/// Each call takes one piece, of which `channel` is the stream's number for the first channel.
class Converter {
 public:
  Converter(const Workplace& workplace, const Coding& coding, std::size_t threads);

  [[nodiscard]] OwnedRows allocate(std::size_t frames) const;

  /// Rows of the shape of `samples` in `scratch`, which grows if need be.
  [[nodiscard]] Samples rows_like(const Samples& samples, RawBuffer& scratch) const;

  /// Whether gathering `samples` would only copy them within the device.
  [[nodiscard]] bool are_rows(const Samples& samples) const noexcept;

  /// Whether scattering to `samples` would only copy within the device.
  [[nodiscard]] bool can_hold_rows(const Samples& samples) const noexcept;

  void gather(const Samples& from, const Samples& rows, std::size_t channel, Traffic traffic);

  /// Samples in host memory are written once the transfers() that this is called in has returned.
  void scatter(const Samples& rows, const Samples& to, std::size_t channel, Traffic traffic);

  /// Calls `function`, which gathers and scatters, and then waits for what it sent to the host.
  template <class Function>
  void transfers(const Function& function) {
    try {
      function();
      if (chore_ && staging_.is_downloading()) chore_();
      staging_.finish();
    } catch (...) {
      staging_.abandon();
      throw;
    }
  }

  /// Gets ready for pieces of this many samples in host memory.
  void reserve(std::size_t in, std::size_t out) {
    staging_.reserve(in * size_of(coding_->in), out * size_of(coding_->out));
  }

  void use_threads(std::size_t threads) noexcept { staging_.use_threads(threads); }

  void while_waiting(std::function<void()> chore) noexcept { chore_ = std::move(chore); }

  void add(const Samples& from, const Samples& rows) const;
  void clear(const Samples& rows) const;

  /// Adds to `totals` what has been counted since the last call.
  void collect_counts(std::span<ChannelCounts> totals);

 private:
  template <class... Buffers>
  Event launch(const Kernel& kernel, const Samples& stored, const Samples& rows,
               std::size_t channel, const Order& order, const Buffers&... buffers) const;
  void fetch_counts();

  const Workplace* workplace_;
  const Coding* coding_;
  std::size_t group_;
  Program program_;
  Kernel gather_, scatter_, add_, clear_;
  RawBuffer baseline_;
  RawBuffer zeros_;

  // The device counts in 32 bits, and is read before a count can have gone all the way round.
  Buffer<std::uint32_t> device_counts_;
  std::uint64_t frames_counted_ = 0;
  std::vector<std::uint32_t> fetched_counts_;
  std::vector<std::uint32_t> known_counts_;
  std::vector<ChannelCounts> counts_;

  Staging staging_;
  std::function<void()> chore_;
};

}  // namespace firth::dsp::opencl
