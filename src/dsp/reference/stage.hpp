#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dsp/blocks.hpp"
#include "dsp/reference/backend.hpp"
#include "firth/reference.hpp"
#include "schedule/roster.hpp"

namespace firth::dsp {

/// What stands behind a Reference, whose header has the contracts. It checks what callers hand
/// over, and starts a back end once the first block has shown the sample types.
class ReferenceStage {
 public:
  ReferenceStage(ReferenceOptions options, Overrides overrides, std::optional<Queue> queue);
  ReferenceStage(const ReferenceStage&) = delete;
  ReferenceStage& operator=(const ReferenceStage&) = delete;
  ~ReferenceStage() = default;

  [[nodiscard]] static Reference wrap(std::unique_ptr<ReferenceStage> stage) noexcept;

  void process(Samples in, const Samples& out);
  void reset();
  [[nodiscard]] const std::vector<ChannelCounts>& counts();
  [[nodiscard]] const std::string& device() const noexcept { return device_; }

 private:
  void start(SampleTypes types);

  ReferenceOptions options_;
  Overrides overrides_;
  std::optional<Queue> queue_;
  std::vector<double> weights_;
  std::vector<double> inverse_weights_;
  schedule::Roster roster_;
  std::string device_;

  std::optional<SampleTypes> types_;
  std::vector<ChannelCounts> counts_;

  // These outlive a reset, in case the next block has the same types.
  Coding coding_;
  std::unique_ptr<ReferenceBackend> backend_;
};

/// A Reference with some choices made for it, as make_fir() makes a Fir.
[[nodiscard]] Reference make_reference(const ReferenceOptions& options, const Overrides& overrides,
                                       const std::optional<Queue>& queue = {});

}  // namespace firth::dsp
