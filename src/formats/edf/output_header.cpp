#include "formats/edf/output_header.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_name.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/edf/prefilter.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

void check_edf_name(const EdfSource& source, const os::Path& path) {
  const std::string own = source.header.is_bdf() ? ".bdf" : ".edf";
  const std::string wanted = extension_of(path);
  if (!is_stream(path) && (wanted == own || wanted == extension_of(source.info.files.front()))) {
    return;
  }
  throw InvalidArgument(fmt::format("{}: {} input is written to a {}, .npy or .csv file",
                                    path.string(), source.info.format, own));
}

// Records keep their span of time and their annotations, so each must keep whole frames.
void check_edf_factor(const RecordingInfo& info, std::size_t factor) {
  const std::size_t common = common_frames_per_record(info);
  if (common % factor == 0) return;
  constexpr std::size_t largest_listed = 1000;
  std::string factors;
  for (std::size_t other = 2; other <= std::min(common, largest_listed); ++other) {
    if (common % other == 0) factors += fmt::format("{}{}", factors.empty() ? "" : ", ", other);
  }
  throw InvalidArgument(fmt::format(
      "{}: cannot be decimated by {} as {}, whose records must keep a whole number of samples; {}, "
      "and .npy and .csv hold any",
      info.files.front().string(), factor, info.format,
      factors.empty() ? "it can hold no factor" : "the factors that it can hold are " + factors));
}

// A trigger channel needs no scale until it is picked, and its results are to be kept within one.
void check_edf_scales(const EdfSource& source, const OutputRequest& request) {
  for (const auto& [index, filtered, note] : request.channels) {
    if (!filtered || source.header.range(index)) continue;
    throw InvalidArgument(fmt::format(
        "{}: channel '{}' has no scale (its minimum equals its maximum, or is not a number), so "
        "{} cannot hold it filtered; leave it out of {}, or write .npy or .csv",
        source.file.name(), source.info.channels[index].name, source.info.format,
        option_name("pick")));
  }
}

}  // namespace

EdfHeader edf_output_header(const EdfSource& source, const OutputRequest& request,
                            std::vector<std::string>& warnings) {
  check_edf_name(source, request.path);
  check_edf_factor(source.info, request.decimate);
  check_edf_scales(source, request);
  require_own_type(source.info, request);

  EdfHeader header = source.header;
  header.set_records(source.info.records.value_or(0));
  bool shortened = false;
  for (const auto& [index, filtered, note] : request.channels) {
    const Channel& channel = source.info.channels[index];
    std::optional<double> nyquist;
    if (request.decimate > 1 && channel.rate) {
      header.set_field(EdfField::frames, index,
                       std::to_string(channel.frames_per_record / request.decimate));
      nyquist = *channel.rate / static_cast<double>(2 * request.decimate);
    }
    if (!filtered) continue;
    const PrefilterText field =
        prefilter_after(header.field(EdfField::prefilter, index), note, nyquist);
    header.set_field(EdfField::prefilter, index, field.text);
    shortened = shortened || field.shortened;
  }
  if (shortened) {
    warnings.push_back(request.path.string() +
                       ": the end of the prefiltering text made room for the new cut-offs");
  }
  return header;
}

}  // namespace firth::formats
