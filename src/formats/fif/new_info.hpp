// All that a FIF output says of its samples: the origin's measurement info, with the job's changes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/fif/layout.hpp"
#include "formats/fif/writer.hpp"

namespace firth::formats::fif {

struct NewInfo {
  /// `request` is one for a sink. Throws InvalidArgument if FIF cannot hold it.
  NewInfo(const Source& source, const OutputRequest& request, SampleType samples);

  /// The block of measurement info. Its size does not depend on the channels' scales.
  [[nodiscard]] Node measurement_info() const;

  Node general;  ///< That block without its channels.
  std::vector<StoredChannel> channels;
  std::optional<Node> annotations;
  std::vector<Stretch> stretches;  ///< One for each segment. That of a pipe is as long as can be.
  int data_block;
  int buffer_type;
  double rate;
  std::vector<std::string> warnings;
};

}  // namespace firth::formats::fif
