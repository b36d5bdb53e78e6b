#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "dsp/chain/stage.hpp"
#include "dsp/stages/fir/filter_bank.hpp"
#include "dsp/stages/fir/timeline.hpp"

namespace firth::dsp {

inline constexpr std::string_view not_linear_phase_warning =
    "the taps are not linear-phase, so removing their delay does not give zero phase";

/// An FIR filter, with any decimation after it. Its state is its recent input.
class FirStage final : public Stage {
 public:
  /// Of the options, it takes the channels, the phase, the padding and the decimation. Throws
  /// InvalidArgument if they or the taps do not fit each other.
  FirStage(const Taps& taps, const FirOptions& options);

  [[nodiscard]] const FilterBank& bank() const noexcept { return bank_; }
  [[nodiscard]] const Timeline& timeline() const noexcept { return timeline_; }

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept override {
    return timeline_.outputs_after(inputs);
  }
  [[nodiscard]] std::uint64_t outputs_in_all(std::uint64_t inputs) const noexcept override {
    return divide_up(inputs, timeline_.decimate);
  }
  [[nodiscard]] std::uint64_t first_input(std::uint64_t output) const noexcept override {
    return timeline_.first_input(output);
  }
  [[nodiscard]] std::size_t overlap() const noexcept override { return timeline_.taps; }
  [[nodiscard]] double delay() const noexcept override;
  [[nodiscard]] double gain() const noexcept override { return bank_.gain(); }
  [[nodiscard]] StageCost cost() const noexcept override;
  [[nodiscard]] std::uint64_t kept_samples() const noexcept override;
  [[nodiscard]] std::uint64_t fingerprint() const override;

 private:
  [[nodiscard]] std::unique_ptr<BoundStage> make_bound(const Binding& binding) const override;

  FilterBank bank_;
  Timeline timeline_;
};

}  // namespace firth::dsp
