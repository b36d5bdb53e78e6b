// WFDB annotation files in the MIT format of annot(5). Their extension is the annotator's name,
// which can be anything, so they are known by their contents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/file.hpp"

namespace firth::formats {

/// The bytes of a file, if they are annotations from start to end.
[[nodiscard]] std::optional<std::string> read_annotations(const os::Path& path);

/// Moves annotations from read_annotations() to the nearest frames that decimation keeps of a
/// record with this rate and length. Those that state a clock of their own stay as they are.
[[nodiscard]] std::string decimate_annotations(std::string_view bytes, double rate,
                                               std::uint64_t records, std::size_t factor);

}  // namespace firth::formats
