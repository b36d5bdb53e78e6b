// Streams a matrix from its place in a .mat file of version 4 to 7.
#pragma once

#include <memory>

#include "formats/frames.hpp"
#include "formats/matlab/survey.hpp"
#include "formats/reading/matrix_reader.hpp"

namespace firth::formats {

/// `area` is the matrix as samples, and has no offset. Throws FileError unless `numbers` fill it.
[[nodiscard]] ReadFrames mat_frames(std::shared_ptr<const os::File> file, const MatNumbers& numbers,
                                    const FrameArea& area);

}  // namespace firth::formats
