// Open Ephys binary: a folder with structure.oebin, and under it a folder for each continuous
// stream, event source and spike source. A job filters one stream, and the rest goes along.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/os/folder.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/frames.hpp"
#include "formats/open_ephys/companions.hpp"
#include "formats/open_ephys/structure.hpp"
#include "formats/parsing.hpp"
#include "formats/raw.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view ephys_header = "structure.oebin";
constexpr std::string_view ephys_samples = "continuous.dat";
constexpr std::string_view ephys_messages = "sync_messages.txt";

// Before version 0.6, timestamps.npy has the sample numbers and the third file the seconds.
constexpr auto ephys_time_files = std::to_array<std::string_view>(
    {"sample_numbers.npy", "timestamps.npy", "synchronized_timestamps.npy"});

bool is_folder(const os::Path& path) {
  return os::status_of(path).kind == os::FileKind::folder;
}

bool has_name(const os::Path& path, std::string_view name) {
  return lower_case(path.filename().string()) == name;
}

bool holds_times(const os::Path& path) {
  return std::any_of(ephys_time_files.begin(), ephys_time_files.end(),
                     [&](std::string_view name) { return has_name(path, name); });
}

std::optional<os::Path> find_ephys_header(const os::Path& path) {
  if (extension_of(path) == ".oebin") return path;
  if (is_folder(path)) {
    if (std::optional<os::Path> header = find_file(path, ephys_header)) return header;
  } else if (has_name(path, ephys_messages)) {
    return find_file(path.parent_path(), ephys_header);
  } else if (!has_name(path, ephys_samples) && !holds_times(path)) {
    return std::nullopt;
  }
  // As far up as from events/<processor>/TTL/timestamps.npy. A link's own place is what counts.
  os::Path folder = os::full_path(is_folder(path) ? path : path.parent_path() / ".");
  if (!folder.has_filename()) folder = folder.parent_path();
  for (int level = 0; level < 3; ++level, folder = folder.parent_path()) {
    if (!has_name(folder, "continuous") && !has_name(folder, "events")) continue;
    return find_file(folder.parent_path(), ephys_header);
  }
  return std::nullopt;
}

// A record node, an experiment or a recording, by the names that Open Ephys gives them.
bool is_session_level(const os::Path& folder) {
  const std::string name = lower_case(folder.filename().string());
  const std::string word = name.substr(0, name.find_last_not_of("0123456789 ") + 1);
  return word == "recording" || word == "experiment" || word == "record node";
}

// The headers of the recordings in a session's folder, under <record node>/<experiment>/.
void add_headers_below(const os::Path& folder, int levels, std::vector<std::string>& headers) {
  if (const std::optional<os::Path> header = find_file(folder, ephys_header)) {
    headers.push_back(header->parent_path().string());
  }
  for (const os::Path& name : os::names_in(folder)) {
    const std::string lower = lower_case(name.string());
    if (levels > 0 && (lower.starts_with("record") || lower.starts_with("experiment"))) {
      add_headers_below(folder / name, levels - 1, headers);
    }
  }
}

std::vector<std::string> recordings_below(const os::Path& folder) {
  std::vector<std::string> recordings;
  if (is_folder(folder)) add_headers_below(folder, 3, recordings);
  return recordings;
}

std::size_t choose_stream(const EphysStructure& structure, const os::Path& root,
                          const os::Path& named) {
  const std::vector<EphysSource>& streams = structure.streams();
  const os::Path folder = is_folder(named) ? named : named.parent_path() / ".";
  std::string choices;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    const os::Path own = root / streams[i].folder;
    if (is_folder(own) && is_among(folder, {own})) return i;
    choices += fmt::format("\n  {}", (own / ephys_samples).string());
  }
  if (streams.size() == 1 && !has_name(named, ephys_samples)) return 0;
  reject(named.string(), fmt::format("a job takes one of the streams that the recording lists; "
                                     "name its file:{}",
                                     choices));
}

// The recording's files but for the header, from its folder.
struct EphysContents {
  std::set<os::Path> files;
  std::vector<std::string> strangers;  // What else is there, such as a spike sorter's results.
};

// Which of a folder's files are part of the recording.
enum class EphysFolder : std::uint8_t { passage, top, stream, all_files };

std::map<os::Path, EphysFolder> listed_folders(const EphysStructure& structure) {
  std::map<os::Path, EphysFolder> folders = {
      {"", EphysFolder::top}, {"events", EphysFolder::passage}, {"spikes", EphysFolder::passage}};
  for (const auto* sources : {&structure.streams(), &structure.events(), &structure.spikes()}) {
    for (const EphysSource& source : *sources) {
      folders[source.folder] =
          sources == &structure.streams() ? EphysFolder::stream : EphysFolder::all_files;
      for (os::Path up = source.folder.parent_path(); !up.empty(); up = up.parent_path()) {
        folders.try_emplace(up, EphysFolder::passage);
      }
    }
  }
  return folders;
}

bool belongs_in(EphysFolder folder, const os::Path& name) {
  if (folder == EphysFolder::top) return has_name(name, ephys_messages);
  if (folder == EphysFolder::stream) return has_name(name, ephys_samples) || holds_times(name);
  return folder == EphysFolder::all_files;
}

EphysContents list_contents(const EphysStructure& structure, const os::Path& header) {
  const os::Path root = header.parent_path();
  const std::map<os::Path, EphysFolder> folders = listed_folders(structure);
  EphysContents contents;
  for (const auto& [folder, kind] : folders) {
    for (const os::Path& name : os::names_in(root / folder)) {
      const os::Path path = folder / name;
      if (name.string().starts_with('.') || path == header.filename() || folders.contains(path)) {
        continue;
      }
      if (belongs_in(kind, name) && os::status_of(root / path).kind == os::FileKind::regular) {
        contents.files.insert(path);
      } else {
        contents.strangers.push_back(path.string());
      }
    }
  }
  return contents;
}

struct EphysRecording {
  EphysStructure structure;
  os::Path root;
  std::size_t stream = 0;
  EphysContents contents;
  std::int64_t first_number = 0;
  bool has_gaps = false;

  [[nodiscard]] const EphysSource& source() const { return structure.streams()[stream]; }
};

void read_sample_numbers(EphysRecording& recording, std::uint64_t frames, RecordingInfo& info) {
  std::vector<std::string>& warnings = info.warnings;
  for (const std::string_view name : ephys_time_files) {
    const std::optional<os::Path> path =
        find_file(recording.root / recording.source().folder, name);
    if (!path || os::status_of(*path).size == 0) continue;
    const std::optional<NumberSpan> span = read_number_span(*path);
    if (!span) continue;
    recording.first_number = span->first;
    if (span->count != frames) {
      warnings.push_back(fmt::format("{}: has {} sample numbers for {} frames", path->string(),
                                     with_commas(span->count), with_commas(frames)));
    }
    recording.has_gaps = std::cmp_not_equal(span->last - span->first + 1, span->count);
    if (auto segments = numbered_segments(*path, frames, recording.source().rate)) {
      info.segments = std::move(*segments);
    } else {
      warnings.push_back(
          fmt::format("{}: the sample numbers jump too often for gaps; the frames are filtered as "
                      "if they followed each other",
                      path->string()));
    }
    return;
  }
}

class EphysWriter final : public FrameWriter {
 public:
  EphysWriter(os::File& file, const FrameArea& area, std::vector<Companion> companions,
              std::vector<std::string> warnings)
      : FrameWriter(file, area),
        frames_(static_cast<double>(area.frames.value_or(1))),
        companions_(std::move(companions)),
        warnings_(std::move(warnings)) {}

  void write(const Block& block, std::size_t records) override {
    FrameWriter::write(block, records);
    const double share = static_cast<double>(frames_written()) / frames_;
    for (const Companion& companion : companions_) companion(share);
  }

  Outcome finish(std::vector<std::string>& warnings) override {
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
    return Outcome::complete;
  }

 private:
  double frames_;
  std::vector<Companion> companions_;
  std::vector<std::string> warnings_;
};

class EphysReader final : public FrameReader {
 public:
  EphysReader(os::File file, const FrameArea& area, RecordingInfo info, EphysRecording recording)
      : FrameReader(std::move(file), area, std::move(info)), recording_(std::move(recording)) {}

  // Any name without an extension is a folder.
  [[nodiscard]] std::string output_extensions() const override { return ".oebin .dat .bin "; }

  // Every session has a recording1, so the folders up to the session's own are kept.
  [[nodiscard]] os::Path output_name(const os::Path& /*named*/) const override {
    os::Path name = ephys_header;
    // The header of several streams does not open as a recording, which skipping needs.
    if (recording_.structure.streams().size() > 1)
      name = recording_.source().folder / ephys_samples;
    for (os::Path folder = os::full_path(recording_.root / "."); folder.has_relative_path();
         folder = folder.parent_path()) {
      if (!folder.has_filename()) continue;
      name = folder.filename() / name;
      if (!is_session_level(folder)) break;
    }
    return name;
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    if (is_stream(request.path)) {
      return make_raw_writer(info(), request, Layout::interleaved, files);
    }
    const FrameArea area{.type = request.type.value_or(SampleType::int16),
                         .channels = info().channels.size(),
                         .frames = output_frames(info(), request)};
    const std::optional<os::Path> header = output_header(request.path);
    if (!header) {
      return std::make_unique<EphysWriter>(
          files.add(request.path), area, std::vector<Companion>(),
          std::vector{fmt::format("{}: holds the samples alone; name a folder to have the header, "
                                  "times and events too",
                                  request.path.string())});
    }
    require_own_type(info(), request);
    const os::Path root = header->parent_path();
    os::File& samples =
        files.add(root / recording_.source().folder / ephys_samples, Folders::create);
    std::vector<Companion> companions;
    for (const os::Path& file : recording_.contents.files) {
      companions.push_back(companion(file, files.add(root / file, Folders::create), request));
    }
    files.add(*header, Folders::create)
        .write(bytes_of(recording_.structure.filtered_text(recording_.stream, request.decimate,
                                                           request.note.text)));
    return std::make_unique<EphysWriter>(samples, area, std::move(companions),
                                         folder_warnings(request));
  }

 private:
  // Nothing for a file of samples alone.
  [[nodiscard]] std::optional<os::Path> output_header(const os::Path& out) const {
    if (is_folder(out) || !out.has_extension()) return out / ephys_header;
    if (extension_of(out) == ".oebin") return out;
    const os::Path inner = recording_.source().folder / ephys_samples;
    os::Path root = out;
    for (auto part = inner.begin(); part != inner.end(); ++part) root = root.parent_path();
    if (root / inner == out) return root / ephys_header;
    return std::nullopt;
  }

  [[nodiscard]] Companion companion(const os::Path& file, os::File& to,
                                    const OutputRequest& request) const {
    const os::Path from = recording_.root / file;
    if (request.decimate == 1 || os::status_of(from).size == 0) return copy_of(from, to);
    const EphysSource& stream = recording_.source();
    const Renumbering renumber{request.decimate, recording_.first_number,
                               recording_.has_gaps ? 0 : info().records.value_or(0)};
    if (file.parent_path().empty()) {
      to.write(bytes_of(decimated_sync_messages(read_whole(from, 16U << 20U, ephys_messages),
                                                stream.stream_name, stream.rate, renumber)));
      return [](double /*share*/) {};
    }
    if (holds_times(file) && file.parent_path() == stream.folder) {
      std::vector<std::uint64_t> ends(info().segments.size());
      for (std::size_t i = 0; i < ends.size(); ++i) ends[i] = segment_end(info(), i).value_or(0);
      return decimated_times(from, to, renumber, request.decimate, std::move(ends));
    }
    for (const EphysSource& events : recording_.structure.events()) {
      if (holds_times(file) && file.parent_path() == events.folder &&
          recording_.structure.follows(events, recording_.stream)) {
        return decimated_times(from, to, renumber, 1, {UINT64_MAX});
      }
    }
    return copy_of(from, to);
  }

  [[nodiscard]] std::vector<std::string> folder_warnings(const OutputRequest& request) const {
    std::vector<std::string> warnings;
    for (const EphysSource& stream : recording_.structure.streams()) {
      if (&stream == &recording_.source()) continue;
      warnings.push_back(fmt::format("the stream {} is copied unfiltered", stream.folder.string()));
    }
    if (request.decimate > 1 && !recording_.structure.spikes().empty()) {
      warnings.emplace_back("spikes are copied as they are, and keep their own rate");
    }
    for (const std::string& name : recording_.contents.strangers) {
      warnings.push_back(fmt::format("{} is no part of the recording, and is not copied", name));
    }
    return warnings;
  }

  EphysRecording recording_;
};

}  // namespace

bool is_open_ephys(const os::Path& path) {
  return find_ephys_header(path) || !recordings_below(path).empty();
}

std::unique_ptr<Reader> open_open_ephys(const InputRequest& request) {
  const std::optional<os::Path> header = find_ephys_header(request.path);
  if (!header) {
    std::string list;
    for (const std::string& recording : recordings_below(request.path)) list += "\n  " + recording;
    reject(request.path.string(), "is an Open Ephys session; name one of its recordings:" + list);
  }
  EphysRecording recording{EphysStructure(*header), header->parent_path()};
  recording.stream = choose_stream(recording.structure, recording.root, request.path);
  const os::Path folder = recording.root / recording.source().folder;
  const os::Path samples = find_file(folder, ephys_samples).value_or(folder / ephys_samples);
  RecordingInfo info{.format = "Open Ephys",
                     .files = {samples, *header},
                     .channels = recording.structure.channels(recording.stream)};
  os::File file = open_regular(samples);
  FrameArea area{.channels = info.channels.size()};
  area.frames =
      whole_frames(file.name(), file.status().size, area.shape().bytes_per_record(), info.warnings);
  try {
    read_sample_numbers(recording, *area.frames, info);
  } catch (const FileError& error) {
    info.warnings.emplace_back(error.what());  // Only decimation needs to understand them.
  }

  recording.contents = list_contents(recording.structure, *header);
  recording.contents.files.erase(recording.source().folder / samples.filename());
  for (const os::Path& other : recording.contents.files)
    info.files.push_back(recording.root / other);
  return std::make_unique<EphysReader>(std::move(file), area, std::move(info),
                                       std::move(recording));
}

}  // namespace firth::formats
