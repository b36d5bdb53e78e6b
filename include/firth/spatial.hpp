// The values of the options that work across channels. docs/steps.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "firth/stream.hpp"
#include "firth/view.hpp"

namespace firth {

enum class Statistic : std::uint8_t;  // In reference.hpp.

/// For each site of a probe, the mean of a ring of sites around it.
struct LocalMean {
  friend bool operator==(LocalMean, LocalMean) = default;
};

/// A statistic of the good channels, a local mean, or the mean of the channels that are named.
using ReferenceTo = std::variant<Statistic, LocalMean, std::vector<std::string>>;

/// Which channels share a median or a mean.
enum class ReferenceBy : std::uint8_t {
  shank,
  adc,  ///< Those that are sampled at the same moment.
};

/// The distances d, in µm, with inner < d ≤ outer.
struct Ring {
  double inner = 40;
  double outer = 140;

  friend bool operator==(Ring, Ring) = default;
};

/// The first channel less the second.
struct BipolarPair {
  std::string anode;
  std::string cathode;

  friend bool operator==(const BipolarPair&, const BipolarPair&) = default;
};

enum class Whitening : std::uint8_t {
  global,
  local,  ///< Over each channel's 32 nearest.
};

/// Outputs × inputs, between physical values.
struct ChannelMatrix {
  std::size_t outputs = 0;
  std::size_t inputs = 0;
  std::vector<double> weights{};  ///< Those of the first output, then those of the second...

  friend bool operator==(const ChannelMatrix&, const ChannelMatrix&) = default;
};

/// Neuropixels 1.0 and 2.0, which sample their channels in different orders.
enum class ProbeType : std::uint8_t { np1, np2 };

enum class BadReason : std::uint8_t {
  marked,  ///< By the recording itself.
  listed,  ///< By the user.

  dead,  ///< These three are found on a probe.
  noisy,
  outside,

  flat,  ///< These three are found on a scalp.
  deviant,
  uncorrelated,
};

/// "marked", "listed" and so on.
[[nodiscard]] std::string_view name_of(BadReason reason) noexcept;

/// For people, as in "outside the brain".
[[nodiscard]] std::string_view describe(BadReason reason) noexcept;

/// All of a signal, for the steps that estimate something from pieces of it before they can start.
struct WholeSignal {
  /// The frames of each stretch without gaps. Frames are numbered on from one to the next.
  std::vector<std::uint64_t> segments{};

  /// All channels of some frames of one segment, as they are stored. The view need last only until
  /// the next call. It is called on the thread that makes the chain, and only meanwhile.
  std::function<ConstView(FrameRange frames)> read{};
};

}  // namespace firth
