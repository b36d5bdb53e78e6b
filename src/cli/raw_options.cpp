#include "raw_options.hpp"

#include <utility>

#include "firth/error.hpp"

namespace firth::cli {

void declare_sample_type(Options& options, std::string name, std::optional<SampleType>& type,
                         std::string help) {
  const auto store = [&type](std::span<const std::string> values) {
    try {
      type = parse_sample_type(values[0]);
    } catch (const InvalidArgument& error) {
      throw UsageError(error.what());
    }
  };
  options.custom(std::move(name), "T", store, std::move(help));
}

void declare_raw_options(Options& options, RawOptions& raw) {
  options.heading("Headerless input");
  options.custom(
      "--channels", "N",
      [&raw](std::span<const std::string> values) { raw.channels = parse_count(values[0]); },
      "Number of channels");
  declare_sample_type(options, "--dtype", raw.type, "int16, uint16, int32, float32 or float64");
  options.number("--rate", "HZ", raw.rate, "Frames per second; also for .npy");
  options.choice(
      "--layout", {"interleaved", "planar"},
      [&raw](std::size_t index) { raw.layout = static_cast<Layout>(index); },
      "Frame by frame (default) or channel by channel; also for .npy");
  options.text("--encoding", "NAME", raw.encoding,
               "Of text in files that declare none (default utf-8)");
}

}  // namespace firth::cli
