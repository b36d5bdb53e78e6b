// WFDB: a .hea header, the signal files that it names, and annotation files with its stem.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "formats/events.hpp"
#include "formats/limits.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"
#include "formats/wfdb/record.hpp"

namespace firth::formats {
namespace {

constexpr std::size_t most_annotators = 256;
constexpr std::size_t most_wfdb_annotations = 5'000'000;  // Every heartbeat of a month.

bool has_contents(const os::Path& path) {
  const os::FileStatus status = os::status_of(path);
  return status.kind == os::FileKind::regular && status.size > 0;
}

// A signal file's name starts with its record's, as in "a01_ecg.dat".
std::optional<os::Path> find_wfdb_header(const os::Path& path) {
  if (extension_of(path) == ".hea") return path;
  const std::string name = path.filename().string();
  std::optional<os::Path> namesake = find_sibling(path, ".hea");
  if (namesake && has_contents(*namesake) &&
      (extension_of(path) == ".dat" || WfdbHeader::lists(*namesake, name) ||
       read_annotator(path))) {
    return namesake;
  }
  for (std::size_t length = path.stem().string().size(); length > 1; --length) {
    // Windows has no name that ends in a part of a UTF-8 character.
    if ((static_cast<unsigned char>(name[length - 1]) & 0xC0U) == 0x80U) continue;
    for (const char* extension : {".hea", ".HEA"}) {
      os::Path header = path.parent_path() / (name.substr(0, length - 1) + extension);
      if (has_contents(header) && WfdbHeader::lists(header, name)) return header;
    }
  }
  return std::nullopt;
}

// People rename or copy a record's files, and leave the names in its header as they were.
os::Path find_signal_file(const WfdbHeader& header, const WfdbGroup& group,
                          std::vector<std::string>& warnings) {
  const os::Path path = header.name();
  const std::string_view name = without_folders(group.file);
  std::optional<os::Path> named = find_file(path.parent_path(), name);
  std::optional<os::Path> namesake = find_sibling(path, signal_extension(group));
  const bool namesake_is_listed =
      namesake && std::ranges::any_of(header.groups(), [&](const WfdbGroup& each) {
        return lower_case(without_folders(each.file)) == lower_case(namesake->filename().string());
      });
  if (named && namesake && !namesake_is_listed && !is_among(*named, {*namesake})) {
    reject(header.name(),
           fmt::format("names {}, but {} is there too, so either may be its own; correct the "
                       "header, or move the other file away",
                       excerpt(name), namesake->filename().string()));
  }
  if (named) return std::move(*named);
  if (!namesake || namesake_is_listed) {
    reject(header.name(),
           fmt::format("its signal file {} is not in the same folder", excerpt(name)));
  }
  warnings.push_back(fmt::format("{}: names {}, which is missing; {} is used", header.name(),
                                 excerpt(name), namesake->filename().string()));
  return std::move(*namesake);
}

// The frames that every signal file holds, up to the header's length.
std::uint64_t wfdb_records(WfdbRecord& record) {
  const std::vector<WfdbGroup>& groups = record.header.groups();
  std::vector<std::uint64_t> bytes;
  std::uint64_t records = record.header.records() == 0 ? UINT64_MAX : record.header.records();
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const os::File& file = record.signal_files[i];
    const std::uint64_t size = file.status().size;
    bytes.push_back(size - std::min(size, groups[i].offset));
    const std::uint64_t held =
        bytes[i] * 8 / groups[i].packing->bits / groups[i].samples_per_record;
    if (held == 0) reject(file.name(), "is too short for one frame of its header's signals");
    if (held < record.header.records()) {
      record.info.warnings.push_back(
          fmt::format("{}: is cut off: it holds {} frames where its header says {}; those are used",
                      file.name(), with_commas(held), with_commas(record.header.records())));
    }
    records = std::min(records, held);
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const std::uint64_t used =
        groups[i].packing->bytes(round_up(records * groups[i].samples_per_record, 2));
    if (bytes[i] <= used) continue;
    record.info.warnings.push_back(fmt::format(
        "{}: the {} bytes after the record's {} frames are dropped", record.signal_files[i].name(),
        with_commas(bytes[i] - used), with_commas(records)));
  }
  return records;
}

void add_annotators(WfdbRecord& record, std::string_view encoding) {
  using State = WfdbAnnotator::State;
  RecordingInfo& info = record.info;
  record.annotators = find_annotators(record.header.name(), info.files);
  std::size_t count = 0;
  for (const auto& [path, bytes, state] : record.annotators) {
    info.files.push_back(path);
    if (state != State::unreadable) count += count_annotations(bytes);
    if (state == State::whole) continue;
    info.warnings.push_back(fmt::format(
        "{}: {}", path.string(),
        state == State::cut_off ? "is cut off; its whole annotations are used"
                                : "is not in the MIT annotation format, so it is copied unread"));
  }
  check_count(record.header.name(), count, "annotations", most_wfdb_annotations);

  std::vector<std::int64_t> breaks;
  info.events.reserve(count);
  for (const auto& [path, bytes, state] : record.annotators) {
    if (state == State::unreadable) continue;
    add_wfdb_events(bytes, record.header.rate(), encoding, info.events, breaks);
  }
  sort_events(info.events);
  split_segments(info, std::move(breaks), 1 / record.header.rate());
}

class WfdbReader final : public Reader {
 public:
  explicit WfdbReader(WfdbRecord record) : record_(std::move(record)) {}

  [[nodiscard]] const RecordingInfo& info() const noexcept override { return record_.info; }
  [[nodiscard]] const BlockShape& shape() const noexcept override { return record_.shape; }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    if (first == 0) record_.checksums.assign(record_.checksums.size(), 0);
    for (std::size_t i = 0; i < record_.signal_files.size(); ++i) {
      read_group(record_.header.groups()[i], record_.signal_files[i], first, count, block);
    }
    return count;
  }

  [[nodiscard]] std::string output_extensions() const override {
    std::string extensions = ".hea";
    for (const WfdbGroup& group : record_.header.groups()) {
      extensions.append(" ").append(lower_case(signal_extension(group)));
    }
    for (const WfdbAnnotator& annotator : record_.annotators) {
      extensions.append(" ").append(extension_of(annotator.path));
    }
    return extensions;
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    return make_wfdb_writer(record_, request, files);
  }

 private:
  void read_group(const WfdbGroup& group, const os::File& file, std::uint64_t first,
                  std::size_t count, const Block& block) {
    const WfdbPacking& packing = *group.packing;
    const std::uint64_t start = first * group.samples_per_record;
    const std::size_t lead = start % 2;
    samples_.resize(lead + (count * group.samples_per_record));
    packing.unpack(
        read_text(file, group.offset + packing.bytes(start - lead), packing.bytes(samples_.size())),
        samples_);
    const std::int16_t missing = packing.missing();
    std::size_t place = lead;
    for (std::size_t i = group.first_signal; i < group.first_signal + group.signals; ++i) {
      const std::size_t frames = record_.shape.columns[i].frames_per_record;
      auto* const row = static_cast<std::int16_t*>(block.column(i).data);
      for_each_place(group, place, frames, count, [&](std::size_t in_row, std::size_t in_file) {
        record_.checksums[i] += static_cast<std::uint16_t>(samples_[in_file]);
        row[in_row] = samples_[in_file] == missing ? wfdb_missing : samples_[in_file];
      });
      place += frames;
    }
  }

  WfdbRecord record_;
  std::vector<std::int16_t> samples_;
};

}  // namespace

std::string signal_extension(const WfdbGroup& group) {
  const std::string extension = os::Path(without_folders(group.file)).extension().string();
  const std::string lower = lower_case(extension);
  const bool plain =
      lower.size() > 1 && lower.size() <= 8 && lower != ".hea" && lower != ".npy" &&
      lower != ".csv" && lower != ".tsv" &&
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789", 1) == std::string::npos;
  return plain ? extension : ".dat";
}

std::vector<WfdbAnnotator> find_annotators(const os::Path& header,
                                           const std::vector<os::Path>& known) {
  std::set<os::FileId> skipped;
  for (const os::Path& file : known) skipped.insert(os::status_of(file).id);
  std::vector<WfdbAnnotator> annotators;
  std::uint64_t bytes = 0;
  const os::Path folder = header.parent_path();
  for (const os::Path& name : names_starting_with(folder, header.stem().string() + ".")) {
    if (name.stem() != header.stem() || skipped.contains(os::status_of(folder / name).id)) continue;
    std::optional<WfdbAnnotator> annotator = read_annotator(folder / name);
    if (!annotator) continue;
    bytes += annotator->bytes.size();
    annotators.push_back(std::move(*annotator));
    check_count(header.string(), annotators.size(), "annotation files", most_annotators);
    check_count(header.string(), bytes, "bytes of annotations", most_annotation_file_bytes);
  }
  return annotators;
}

bool is_wfdb(const os::Path& path) {
  return !is_stream(path) && find_wfdb_header(path);
}

std::unique_ptr<Reader> open_wfdb(const InputRequest& request) {
  const os::Path path = find_wfdb_header(request.path).value_or(request.path);
  WfdbRecord record{.header = WfdbHeader(path, request.raw.encoding)};
  RecordingInfo& info = record.info;
  info.format = "WFDB";
  info.start = record.header.start();
  info.channels = record.header.channels();
  std::set<os::FileId> opened;
  for (const WfdbGroup& group : record.header.groups()) {
    const os::Path file = find_signal_file(record.header, group, info.warnings);
    if (!opened.insert(os::status_of(file).id).second) {
      reject(path.string(),
             fmt::format("the signals of {} do not follow each other", excerpt(group.file)));
    }
    info.files.push_back(file);
    record.signal_files.push_back(open_regular(file));
  }
  info.files.push_back(path);
  info.records = wfdb_records(record);
  add_annotators(record, request.raw.encoding);
  if (!is_among(request.path, info.files)) {
    reject(request.path.string(),
           fmt::format("is missing, or not among the files of the record {}", path.string()));
  }

  record.shape = {.layout = Layout::planar, .missing = wfdb_missing};
  for (const Channel& channel : info.channels) {
    record.shape.columns.push_back({SampleType::int16, channel.frames_per_record});
  }
  record.checksums.resize(info.channels.size());
  return std::make_unique<WfdbReader>(std::move(record));
}

}  // namespace firth::formats
