// The channels in a FIF file's measurement info.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "firth/stream.hpp"
#include "formats/fif/tags.hpp"

namespace firth::formats::fif {

/// A channel as the file has it. Its value in SI units is `range × calibration × stored`.
struct StoredChannel {
  int logical_number = 0;
  int kind = 0;
  float range = 1;
  float calibration = 1;
  int coil = 0;
  std::array<float, 12> location{};  ///< Of an electrode: its place in metres, and its reference's.
  int unit = 0;
  int exponent = 0;        ///< MNE does not apply it, and nor does firth.
  std::string short_name;  ///< Up to 15 bytes, by which projectors and bad channels are listed.
  std::string name;

  /// Whether the file's pass band is about it: MEG, or an electrode on or in the head.
  [[nodiscard]] bool is_from_brain() const;

  void set_kind(const Channel& channel);

  /// Returns false if FIF has no such unit, in which case the values stay as they are.
  bool set_scale(const Channel& channel);

  [[nodiscard]] Node as_tag(std::size_t index) const;
};

/// Throws FileError.
[[nodiscard]] std::vector<StoredChannel> stored_channels(std::string_view file, const Node& info);

[[nodiscard]] std::vector<Channel> describe_channels(std::string_view file, const Node& info,
                                                     std::span<const StoredChannel> stored);

}  // namespace firth::formats::fif
