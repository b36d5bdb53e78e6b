#include "formats/reading/read_only.hpp"

#include <fmt/core.h>

#include "firth/error.hpp"

namespace firth::formats {

ReadOnlyReader::ReadOnlyReader(RecordingInfo info, Layout layout, os::Path stem)
    : info_(std::move(info)), shape_{layout}, stem_(std::move(stem)) {
  for (const Channel& channel : info_.channels) {
    shape_.columns.push_back({info_.type, channel.frames_per_record});
  }
}

os::Path ReadOnlyReader::output_name(const os::Path& /*named*/) const {
  return os::Path(stem_) += output_extensions();
}

std::unique_ptr<Writer> ReadOnlyReader::make_writer(const OutputRequest& request,
                                                    OutputFiles& /*files*/) const {
  throw InvalidArgument(
      fmt::format("{}: {} input cannot be written to a pipe or device; name a file",
                  request.path.string(), info_.format));
}

os::Path name_of_folder(const os::Path& folder) {
  const os::Path full = os::full_path(folder / ".");
  return full.has_filename() ? full.filename() : full.parent_path().filename();
}

}  // namespace firth::formats
