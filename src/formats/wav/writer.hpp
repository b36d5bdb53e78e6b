#pragma once

#include <memory>

#include "formats/format.hpp"
#include "formats/wav/chunks.hpp"
#include "formats/wav/sound.hpp"

namespace firth::formats {

/// The recording that a writer makes a filtered copy of.
struct WavSource {
  const RecordingInfo& info;
  const WavContainer& wav;
  SoundFormat format;
};

/// Full scale stays 1 in any sample type, so no scale can change to keep results from clipping.
[[nodiscard]] std::unique_ptr<Writer> make_wav_writer(const WavSource& source,
                                                      const OutputRequest& request,
                                                      OutputFiles& files);

}  // namespace firth::formats
