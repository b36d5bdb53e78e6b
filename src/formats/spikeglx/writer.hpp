// Writes a .bin, and a .meta that keeps every line of the input's which is still true.
#pragma once

#include <memory>
#include <string_view>

#include "formats/format.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

struct SpikeglxOutput {
  SpikeglxMeta meta;  ///< These two are the input's, for just the channels that are written.
  std::unique_ptr<const RecordingInfo> info;
  std::string_view prefix;  ///< Of the stream's keys: "im", "ni" or "ob".
  os::Path bin_path;
  os::Path meta_path;
};

[[nodiscard]] std::unique_ptr<Writer> make_spikeglx_writer(SpikeglxOutput output,
                                                           const OutputRequest& request,
                                                           OutputFiles& files);

}  // namespace firth::formats
