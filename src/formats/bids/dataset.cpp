// The files of a derivative that belong to no one recording.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "firth/version.hpp"
#include "formats/bids/derivative.hpp"
#include "formats/bids/fields.hpp"
#include "formats/bids/table.hpp"
#include "formats/clock_time.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

bool is_present(const os::Path& path) {
  return os::status_of(path).kind != os::FileKind::missing;
}

Json new_bids_description(const Json& source) {
  const Json name = source.value("Name", Json());
  Json fields = {{"Name", name.is_string() ? name.get<std::string>() + ", processed by firth"
                                           : "Processed by firth"},
                 {"BIDSVersion", source.value("BIDSVersion", Json("1.9.0"))},
                 {"DatasetType", "derivative"}};
  for (const char* const key : {"HEDVersion", "License", "Authors"}) {
    if (source.contains(key)) fields[key] = source[key];
  }
  if (source.contains("DatasetDOI")) {
    fields["SourceDatasets"].push_back({{"DOI", source["DatasetDOI"]}});
  }
  const Json earlier = source.value("GeneratedBy", Json());
  fields["GeneratedBy"] = earlier.is_array() ? earlier : Json::array();
  return fields;
}

bool is_made_by_firth(const Json& fields) {
  const Json makers = fields.value("GeneratedBy", Json());
  return makers.is_array() && !makers.empty() && makers[0].is_object() &&
         makers[0].value("Name", Json()) == "firth";
}

// The zone stays as it is written.
std::string later_iso_time(std::string_view text, double seconds) {
  const std::optional<ClockTime> time = time_at(parse_iso_time(text), seconds);
  if (!time) return {};
  const CalendarTime at(*time);
  const std::size_t zone = text.find_first_of("Z+-", text.find('T'));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}{}", at.year, at.month, at.day,
                     at.hour, at.minute, at.second, at.microsecond,
                     text.substr(std::min(zone, text.size())));
}

// Writes each file once, however many recordings share it.
class SharedSidecars {
 public:
  SharedSidecars(double start, std::string_view encoding, OutputGuard guard)
      : start_(start), encoding_(encoding), guard_(std::move(guard)) {}

  void write_for(const DerivedFile& file) {
    write_positions(file);
    if (!file.input.root) return;
    os::Path from = file.input.path.parent_path();
    os::Path to = file.output.parent_path();
    for (; from != *file.input.root; from = from.parent_path(), to = to.parent_path()) {
      if (!seen_.insert(to).second) return;
      for (const os::Path& name : names_starting_with(from, "sub-")) {
        if (name.string().ends_with("_scans.tsv")) {
          write_scans(from / name, to, file.output.extension());
        } else if (name.string().ends_with("_sessions.tsv")) {
          write_folders(from / name, "session_id", to);
        }
      }
    }
    if (!seen_.insert(to).second) return;
    write_folders(from / "participants.tsv", "participant_id", to);
    for (const char* const name : {"scans.json", "sessions.json"}) copy(from / name, to);
  }

 private:
  // Each goes beside the output, wherever it was inherited from.
  void write_positions(const DerivedFile& file) {
    for (const char* const ending : {"electrodes.tsv", "electrodes.json", "coordsystem.json"}) {
      std::map<os::Path, os::Path> nearest;
      for (const os::Path& path : file.input.sidecars(ending)) nearest[path.filename()] = path;
      for (const auto& [name, path] : nearest) {
        // Outside a derivative of firth's, what is there may be the user's own.
        if (file.input.root || !is_present(file.output.parent_path() / name)) {
          copy(path, file.output.parent_path());
        }
      }
    }
  }

  void write_folders(const os::Path& path, std::string_view heading, const os::Path& to) {
    if (!is_present(path)) return;
    BidsTable table(path, heading, encoding_);
    std::erase_if(table.rows, [&](const BidsTable::Row& row) {
      return !is_present(to / table.cell(row, heading));
    });
    write_table(path, to, table);
  }

  void write_scans(const os::Path& path, const os::Path& to, const os::Path& extension) {
    BidsTable table(path, "filename", encoding_);
    for (BidsTable::Row& row : std::exchange(table.rows, {})) {
      os::Path name = table.cell(row, "filename");
      if (!is_present(to / name) && !is_present(to / name.replace_extension(extension))) continue;
      table.set(row, "filename", name.generic_string());
      if (start_ > 0 && table.has_column("acq_time")) {
        table.set(row, "acq_time", later_iso_time(table.cell(row, "acq_time"), start_));
      }
      table.rows.push_back(std::move(row));
    }
    write_table(path, to, table);
  }

  void write_table(const os::Path& path, const os::Path& to, const BidsTable& table) {
    write(path, to, table.text());
    copy(os::Path(path).replace_extension(".json"), to);
  }

  void copy(const os::Path& path, const os::Path& to) {
    constexpr std::size_t most_bytes = 32U << 20U;
    if (os::status_of(path).size == 0 || !seen_.insert(to / path.filename()).second) return;
    write(path, to, read_whole(path, most_bytes, "a BIDS sidecar"));
  }

  void write(const os::Path& source, const os::Path& to, std::string text) const {
    OutputFiles files(Overwrite::replace, guard_);
    files.protect(source);
    add_bids_text(to / source.filename(), std::move(text), files);
    files.commit();
  }

  double start_;
  std::string_view encoding_;
  OutputGuard guard_;
  std::set<os::Path> seen_;  // The folders and files of the derivative that are done.
};

}  // namespace

os::Path DerivedFile::root() const {
  os::Path folder = output.parent_path();
  for (os::Path up = input.path.parent_path(); up != input.root.value(); up = up.parent_path()) {
    folder = folder.parent_path();
  }
  return folder;
}

void add_bids_description(const DerivedFile& file, std::string_view job, OutputFiles& files) {
  const os::Path source = file.input.root.value() / bids_description;
  const os::Path place = file.root() / bids_description;
  Json fields = is_present(place) ? read_bids_fields({&place, 1})
                                  : new_bids_description(read_bids_fields({&source, 1}));
  if (is_present(place) && (is_among(place, {source}) || !is_made_by_firth(fields))) {
    reject(file.root().string(),
           "holds a BIDS dataset that is the input, or that firth has not made; choose another "
           "folder, such as derivatives/firth within it");
  }
  const Json maker = {{"Name", "firth"}, {"Version", version()}, {"Description", job}};
  Json& makers = fields["GeneratedBy"];
  if (is_present(place) && std::find(makers.begin(), makers.end(), maker) != makers.end()) return;
  makers.insert(makers.begin(), maker);
  files.protect(source);
  files.allow_replacing(place);
  add_bids_fields(place, fields, files);
}

void write_shared_sidecars(std::span<const DerivedFile> outputs, double start,
                           std::string_view encoding, const OutputGuard& guard) {
  SharedSidecars shared(start, encoding, guard);
  for (const DerivedFile& output : outputs) shared.write_for(output);
}

}  // namespace firth::formats
