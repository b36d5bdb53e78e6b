#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsp/coding.hpp"
#include "dsp/fir/saved_state.hpp"
#include "dsp/fir/team.hpp"
#include "firth/fir.hpp"
#include "schedule/roster.hpp"

namespace firth::dsp {

/// What stands behind a Fir, whose header has the contracts. It checks what callers hand over, and
/// starts a Team once the first block has shown the sample types.
class FirStream {
 public:
  FirStream(const Taps& taps, FirOptions options, Overrides overrides, std::optional<Queue> queue);
  FirStream(const FirStream&) = delete;
  FirStream& operator=(const FirStream&) = delete;
  ~FirStream() = default;

  [[nodiscard]] static Fir wrap(std::unique_ptr<FirStream> stream) noexcept;

  std::size_t process(const Samples& in, const Samples& out);
  std::size_t finish(const Samples& out);
  [[nodiscard]] std::size_t output_frames(std::size_t input_frames) const noexcept;
  [[nodiscard]] std::size_t tail_frames() const noexcept;
  void reset();

  [[nodiscard]] std::vector<std::byte> save_state();
  void restore_state(std::span<const std::byte> bytes);

  [[nodiscard]] const std::vector<ChannelCounts>& counts();
  [[nodiscard]] std::string device();
  [[nodiscard]] Explanation explain();
  [[nodiscard]] Precision precision() const noexcept;
  [[nodiscard]] std::span<const std::string> warnings() const noexcept { return warnings_; }

 private:
  [[nodiscard]] CodingOptions coding_options() const noexcept;
  [[nodiscard]] StreamIdentity identity() const;
  [[nodiscard]] std::uint64_t position() const noexcept;
  void require_history(SampleType real) const;
  template <class Function>
  void change_state(const Function& function);
  void start(SampleTypes types);

  FirOptions options_;
  Overrides overrides_;
  std::optional<Queue> queue_;
  FilterBank bank_;
  Timeline timeline_;
  schedule::Roster roster_;
  std::vector<std::string> warnings_;

  std::optional<SampleTypes> types_;
  std::vector<ChannelCounts> counts_;

  // These outlive a reset, in case the next signal has the same types.
  Coding coding_;
  std::optional<Team> team_;
  std::exception_ptr fault_;  // Left the team half way through a block.
};

}  // namespace firth::dsp
