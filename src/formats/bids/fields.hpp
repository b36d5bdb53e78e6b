// The JSON files of BIDS.
#pragma once

#include <span>
#include <string_view>

#include "formats/json.hpp"
#include "formats/output_files.hpp"

namespace firth::formats {

/// The fields of all these files, where a later one overrides those before it. Throws FileError.
[[nodiscard]] Json read_bids_fields(std::span<const os::Path> paths);

/// Adds a file of a derivative, with this text or these fields.
void add_bids_text(const os::Path& path, std::string text, OutputFiles& files);
void add_bids_fields(const os::Path& path, const Json& fields, OutputFiles& files);

}  // namespace firth::formats
