// Writes a .bin, and a .meta that keeps every line of the input's which is still true.
#pragma once

#include <memory>
#include <string_view>

#include "formats/format.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

struct SpikeglxOutput {
  SpikeglxMeta meta;        ///< The input's.
  std::string_view prefix;  ///< Of the stream's keys: "im", "ni" or "ob".
  os::Path bin_path;
  os::Path meta_path;
};

/// `info` must outlive the writer.
[[nodiscard]] std::unique_ptr<Writer> make_spikeglx_writer(SpikeglxOutput output,
                                                           const RecordingInfo& info,
                                                           const OutputRequest& request,
                                                           OutputFiles& files);

}  // namespace firth::formats
