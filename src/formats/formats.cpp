// The table of formats, and how a name picks one.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/encoding.hpp"
#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/brainvision/files.hpp"
#include "formats/format.hpp"
#include "formats/parsing.hpp"
#include "formats/raw.hpp"

namespace firth::formats {

using OpenReader = std::unique_ptr<Reader>(const InputRequest&);
using MakeTable = std::unique_ptr<Writer>(const RecordingInfo&, const OutputRequest&, OutputFiles&);
using Claims = bool(const os::Path&);

// Each is defined in its format's own file.
OpenReader open_brainvision, open_csv, open_edf, open_npy, open_open_ephys, open_spikeglx, open_wav,
    open_wfdb;
MakeTable make_csv_writer, make_npy_writer;
Claims has_spikeglx_meta, is_brainvision, is_open_ephys, is_wfdb;

namespace {

struct Format {
  std::string_view name;
  std::string_view extensions;  // With spaces between; "*" is any.
  OpenReader* open = nullptr;
  MakeTable* make_table = nullptr;
  Claims* claims = nullptr;  // Decides, where raw samples may have the same extension.
};

// A format that can be neither read nor written is here so that it is never taken for raw samples.
constexpr auto format_table = std::to_array<Format>({
    {"EDF or BDF", ".edf .bdf .rec", open_edf},
    {"SpikeGLX", ".bin .meta", open_spikeglx, nullptr, has_spikeglx_meta},
    {"Open Ephys", "*", open_open_ephys, nullptr, is_open_ephys},
    {"NumPy", ".npy", open_npy, make_npy_writer},
    {"CSV", ".csv .tsv .txt", open_csv, make_csv_writer},
    {"WAV", ".wav", open_wav},
    {"WFDB", "*", open_wfdb, nullptr, is_wfdb},
    {"BrainVision", ".vhdr .vmrk .eeg .dat .seg", open_brainvision, nullptr, is_brainvision},
    {"MATLAB", ".mat .set"},
    {"HDF5", ".h5 .hdf5 .nwb"},
    {"FIF", ".fif"},
    {"compressed", ".7z .bz2 .cbin .flac .gz .mp3 .npz .xz .zip .zst"},
    {"spreadsheet", ".ods .xls .xlsx"},
    {"Axon", ".abf"},
    {"Blackrock", ".nev .ns1 .ns2 .ns3 .ns4 .ns5 .ns6"},
    {"CNT", ".cnt"},
    {"GDF", ".gdf"},
    {"Intan", ".rhd .rhs"},
    {"Neuralynx", ".ncs"},
    {"legacy Open Ephys", ".continuous"},
    {"Plexon", ".pl2 .plx"},
    {"Spike2", ".smr .smrx"},
    {"XDF", ".xdf"},
});

bool has_extension(std::string_view list, const os::Path& path) {
  if (list == "*") return true;
  const std::vector<std::string_view> extensions = split(list, ' ');
  return std::find(extensions.begin(), extensions.end(), extension_of(path)) != extensions.end();
}

// Null for raw samples.
const Format* format_of(const os::Path& path) {
  for (const Format& format : format_table) {
    if (has_extension(format.extensions, path) &&
        (format.claims == nullptr || format.claims(path))) {
      return &format;
    }
  }
  return nullptr;
}

// Other headers are searched only for a file that could not be read as raw samples anyway.
bool is_linked_from_vision_header(const InputRequest& request) {
  return !request.raw.channels && has_extension(vision_sample_extensions, request.path) &&
         find_vision_header(request.path);
}

void check_raw_options(const RawOptions& raw, const Reader& reader) {
  const RecordingInfo& info = reader.info();
  const auto contradiction = [&](std::string_view option, const auto& given, const auto& found) {
    return InvalidArgument(fmt::format("{}: {} is {}, but the {} header says {}; leave it out",
                                       info.files.front().string(), option_name(option), given,
                                       info.format, found));
  };
  if (raw.channels && *raw.channels != info.channels.size()) {
    throw contradiction("channels", *raw.channels, info.channels.size());
  }
  if (raw.type && *raw.type != info.type) {
    throw contradiction("dtype", name_of(*raw.type), name_of(info.type));
  }
  // It would have no effect, where its user expects an array of channels × frames.
  if (raw.layout == Layout::planar && info.format != "NumPy") {
    throw InvalidArgument(
        fmt::format("{}: {} describes raw and .npy input, and not {}; leave it out",
                    info.files.front().string(), option_name("layout"), info.format));
  }
  for (const Channel& channel : info.channels) {
    if (raw.rate && channel.rate && !is_same_rate(*raw.rate, *channel.rate)) {
      throw contradiction("rate", *raw.rate, *channel.rate);
    }
  }
}

}  // namespace

std::unique_ptr<Reader> open_reader(const InputRequest& request) {
  if (request.raw.rate && !(*request.raw.rate > 0 && std::isfinite(*request.raw.rate))) {
    throw InvalidArgument(
        fmt::format("{} must be above 0 Hz, not {}", option_name("rate"), *request.raw.rate));
  }
  // An unknown encoding is refused even if all of this file's text is ASCII.
  if (!request.raw.encoding.empty()) static_cast<void>(decode_text("", request.raw.encoding));
  const Format* format = format_of(request.path);
  if (format == nullptr && is_linked_from_vision_header(request)) return open_brainvision(request);
  if (format == nullptr) return open_raw(request);
  if (format->open == nullptr) {
    reject(request.path.string(),
           fmt::format("firth does not read {} files as recordings; it reads EDF, BDF, SpikeGLX, "
                       "Open Ephys, BrainVision, WFDB, WAV, CSV, .npy and raw samples",
                       format->name));
  }
  std::unique_ptr<Reader> reader = format->open(request);
  check_raw_options(request.raw, *reader);
  return reader;
}

bool is_table(const os::Path& path) {
  const Format* format = format_of(path);
  return format != nullptr && format->make_table != nullptr;
}

bool keeps_every_column(const RecordingInfo& input, const os::Path& out) {
  const Format* format = format_of(out);
  return format != nullptr && format->open == open_csv && input.format == format->name;
}

std::unique_ptr<Writer> open_writer(const Reader& input, const OutputRequest& request,
                                    OutputFiles& files) {
  const os::Path& source = input.info().files.front();
  const Format* from = format_of(source);
  const Format* to = format_of(request.path);
  std::string names = input.output_extensions();
  const std::string own = names.empty() ? extension_of(source) : names.substr(0, names.find(' '));
  if (names.empty() && from != nullptr) names = from->extensions;
  const bool raw = names.empty();
  const bool folder = os::status_of(request.path).kind == os::FileKind::folder;
  const bool fits = raw ? to == nullptr || to->claims != nullptr
                        : has_extension(names, folder ? request.path / "" : request.path);
  if (fits && to != nullptr && to->claims != nullptr && to->name != input.info().format) {
    reject(request.path.string(),
           fmt::format("the name belongs to a {} recording, whose header would not describe these "
                       "samples; choose another",
                       to->name));
  }
  if (fits || (is_stream(request.path) && to == nullptr)) return input.make_writer(request, files);
  if (is_table(request.path)) return to->make_table(input.info(), request, files);

  throw InvalidArgument(fmt::format(
      "{}: {} input is written as {}.npy or .csv; end the name in one of those{}",
      request.path.string(), input.info().format, own == ".npy" ? "" : (raw ? ".bin" : own) + ", ",
      !raw && has_extension(names, "") ? ", or in / for a folder" : ""));
}

}  // namespace firth::formats
