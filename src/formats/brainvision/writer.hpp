#pragma once

#include <memory>

#include "formats/brainvision/ini.hpp"
#include "formats/frames.hpp"

namespace firth::formats {

/// The recording that a writer makes a filtered copy of.
struct VisionSource {
  const RecordingInfo& info;
  Layout layout;
  const VisionIni& header;
  const VisionIni& markers;
};

/// An output's header and markers, which lack only their links, and how it stores its samples.
struct VisionOutput {
  VisionIni header;
  VisionIni markers;
  FrameArea area;
  std::vector<std::string> warnings{};
};

/// Throws InvalidArgument if BrainVision has no such type.
void require_sample_type(VisionIni& header, SampleType type, const OutputRequest& request);

/// Starts the three files.
[[nodiscard]] std::unique_ptr<Writer> start_vision_files(VisionOutput output,
                                                         const RecordingInfo& info,
                                                         const OutputRequest& request,
                                                         OutputFiles& files);

[[nodiscard]] std::unique_ptr<Writer> make_vision_writer(const VisionSource& source,
                                                         const OutputRequest& request,
                                                         OutputFiles& files);

}  // namespace firth::formats
