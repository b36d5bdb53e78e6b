// A matrix over channels, in any of the forms that taps can have.
#pragma once

#include <string_view>

#include "base/os/file.hpp"
#include "firth/spatial.hpp"

namespace firth::formats {

struct MatrixFile {
  ChannelMatrix matrix;
  os::Path path;  ///< The file, without any ":VARIABLE".
};

/// `name` and `encoding` are as for read_taps(). Throws FileError.
[[nodiscard]] MatrixFile read_matrix(const os::Path& name, std::string_view encoding);

/// As a .npy array of float64.
void write_matrix(os::File& file, const ChannelMatrix& matrix);

}  // namespace firth::formats
