// One recording from several.
#pragma once

#include <memory>
#include <span>

#include "formats/format.hpp"

namespace firth::formats {

/// The recording of `request`, and `others`. Files that number their samples, as SpikeGLX's do, are
/// placed by those numbers: an overlap is read once, and a gap is a line. Any others follow each
/// other as segments, unless their clocks show that they are continuous. Throws FileError, naming
/// what differs, if they cannot be one recording.
[[nodiscard]] std::unique_ptr<Reader> open_joined(const InputRequest& request,
                                                  std::span<const os::Path> others);

}  // namespace firth::formats
