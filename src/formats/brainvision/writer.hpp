#pragma once

#include <memory>

#include "formats/brainvision/ini.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// The recording that a writer makes a filtered copy of.
struct VisionSource {
  const RecordingInfo& info;
  Layout layout;
  const VisionIni& header;
  const VisionIni& markers;
};

[[nodiscard]] std::unique_ptr<Writer> make_vision_writer(const VisionSource& source,
                                                         const OutputRequest& request,
                                                         OutputFiles& files);

}  // namespace firth::formats
