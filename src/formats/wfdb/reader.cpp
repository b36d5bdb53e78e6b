// WFDB: a .hea header, the signal files that it names, and annotation files with its stem.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/os/folder.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"
#include "formats/wfdb/annotations.hpp"
#include "formats/wfdb/record.hpp"

namespace firth::formats {
namespace {

// A signal file's name starts with its record's, as in "a01_ecg.dat".
std::optional<os::Path> find_wfdb_header(const os::Path& path) {
  if (extension_of(path) == ".hea") return path;
  const std::string name = path.filename().string();
  std::optional<os::Path> namesake;
  for (const os::Path& other : os::names_in(path.parent_path())) {
    os::Path header = path.parent_path() / other;
    if (extension_of(other) != ".hea" ||
        !lower_case(name).starts_with(lower_case(other.stem().string())) ||
        os::status_of(header).kind != os::FileKind::regular || os::status_of(header).size == 0) {
      continue;
    }
    const bool same_stem = other.stem() == path.stem();
    const bool listed = WfdbHeader::lists(header, name);
    if (same_stem && (listed || extension_of(path) == ".dat" || read_annotations(path))) {
      return header;
    }
    if (listed && !namesake) namesake = header;
  }
  return namesake;
}

os::Path find_signal_file(const WfdbHeader& header, const WfdbGroup& group,
                          std::vector<std::string>& warnings) {
  const os::Path path = header.name();
  const std::string_view name = without_folders(group.file);
  if (std::optional<os::Path> file = find_file(path.parent_path(), name)) return std::move(*file);
  const std::optional<os::Path> renamed = find_sibling(path, signal_extension(group));
  if (!renamed) {
    reject(header.name(),
           fmt::format("its signal file {} is not in the same folder", excerpt(name)));
  }
  warnings.push_back(fmt::format("{}: names {}, which is missing; {} is used", header.name(),
                                 excerpt(name), renamed->filename().string()));
  return *renamed;
}

// The header's length, or else that of the shortest signal file.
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
      reject(file.name(), fmt::format("is cut off: it holds {} frames where its header says {}; "
                                      "correct the header to use those",
                                      with_commas(held), with_commas(record.header.records())));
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

void add_annotators(const os::Path& header, WfdbRecord& record) {
  // Files that tools leave beside a record, and that may by chance read as annotations.
  constexpr std::string_view others = " .bdf .bin .dat .edf .eeg .hea .mat .npy .raw .wav .zip ";
  constexpr std::string_view usual = " .apn .ari .atr .ecg .man .qrs .st .wqrs ";
  for (const os::Path& name : os::names_in(header.parent_path())) {
    if (name.stem() != header.stem() || !name.has_extension()) continue;
    const os::Path path = header.parent_path() / name;
    const std::string word = fmt::format(" {} ", extension_of(name));
    if (others.find(word) != std::string_view::npos || is_among(path, record.info.files)) continue;
    if (std::optional<std::string> bytes = read_annotations(path)) {
      record.annotators.push_back({name.extension().string(), std::move(*bytes)});
      record.info.files.push_back(path);
    } else if (usual.find(word) != std::string_view::npos) {
      record.info.warnings.push_back(fmt::format(
          "{}: is not a whole annotation file in the MIT format, and is left out", path.string()));
    }
  }
}

class WfdbReader final : public Reader {
 public:
  explicit WfdbReader(WfdbRecord record) : record_(std::move(record)) {}

  [[nodiscard]] const RecordingInfo& info() const noexcept override { return record_.info; }
  [[nodiscard]] const BlockShape& shape() const noexcept override { return record_.shape; }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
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
      extensions.append(" ").append(lower_case(annotator.extension));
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
    for_each_sample(record_, group, block, count,
                    [&](std::size_t signal, std::int16_t& value, std::size_t place) {
                      const std::int16_t stored = samples_[lead + place];
                      record_.checksums[signal] += static_cast<std::uint16_t>(stored);
                      value = stored == missing ? wfdb_missing : stored;
                    });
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

bool is_wfdb(const os::Path& path) {
  return !is_stream(path) && find_wfdb_header(path);
}

std::unique_ptr<Reader> open_wfdb(const InputRequest& request) {
  const os::Path path = find_wfdb_header(request.path).value_or(request.path);
  WfdbRecord record{.header = WfdbHeader(path)};
  RecordingInfo& info = record.info;
  info.format = "WFDB";
  info.channels = record.header.channels();
  for (const WfdbGroup& group : record.header.groups()) {
    const os::Path file = find_signal_file(record.header, group, info.warnings);
    if (is_among(file, info.files)) {
      reject(path.string(),
             fmt::format("the signals of {} do not follow each other", excerpt(group.file)));
    }
    info.files.push_back(file);
    record.signal_files.push_back(open_regular(file));
  }
  info.files.push_back(path);
  info.records = wfdb_records(record);
  add_annotators(path, record);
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
