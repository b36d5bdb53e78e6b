#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "base/os/folder.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"
#include "formats/wfdb/annotations.hpp"
#include "formats/wfdb/record.hpp"

namespace firth::formats {
namespace {

// The specification has no hyphen, but PhysioNet's records and readers do.
std::string record_name(const os::Path& path) {
  std::string name = path.stem().string();
  if (lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") !=
      std::string::npos) {
    throw InvalidArgument(fmt::format(
        "{}: the name of a WFDB record may have only letters, digits, '_' and '-'", path.string()));
  }
  return name;
}

// A signal file that is also a MATLAB version 4 file starts with five 32-bit numbers: type, rows,
// columns, whether complex, and the length of the name. Its columns are the frames. Returns whether
// the file is one.
bool set_matlab_length(const os::File& from, os::File& to, const WfdbGroup& group,
                       std::uint64_t records) {
  std::array<std::uint32_t, 5> numbers{};
  if (group.offset < sizeof(numbers)) return false;
  from.read_at(0, std::as_writable_bytes(std::span(numbers)));
  if (numbers[1] != group.samples_per_record || sizeof(numbers) + numbers[4] != group.offset)
    return false;
  numbers[2] = static_cast<std::uint32_t>(records);
  to.write_at(0, std::as_bytes(std::span(numbers)));
  return true;
}

class WfdbWriter final : public Writer {
 public:
  WfdbWriter(const WfdbRecord& source, const OutputRequest& request, OutputFiles& files)
      : source_(source),
        request_(request),
        name_(record_name(request.path)),
        signals_(source.info.channels.size()) {
    add_signal_files(files);
    for (const auto& [extension, bytes] : source.annotators) {
      files.add(with_extension(request.path, extension))
          .write(bytes_of(request.decimate == 1
                              ? bytes
                              : decimate_annotations(bytes, source.header.rate(), input_records(),
                                                     request.decimate)));
    }
    header_file_ = &files.add(with_extension(request.path, ".hea"));
    paths_ = files.paths();
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return source_.shape; }

  void write(const Block& block, std::size_t records) override {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      add_samples(source_.header.groups()[i], block, records, outputs_[i].waiting);
      flush(i, round_down(outputs_[i].waiting.size(), 2));
    }
    records_ += records;
  }

  Outcome finish(std::vector<std::string>& warnings) override {
    warn_of_input(warnings);
    warn_of_older_annotations(warnings);
    WfdbHeader header = source_.header;
    header.set_record(name_, records_, request_.decimate);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const WfdbGroup& group = source_.header.groups()[i];
      flush(i, outputs_[i].waiting.size());
      if (!set_matlab_length(source_.signal_files[i], *outputs_[i].file, group, records_) &&
          group.offset > 0 && request_.decimate > 1) {
        warnings.push_back(
            fmt::format("{}: the {} bytes before its samples are copied as they were, "
                        "with any rate or length that they state",
                        outputs_[i].file->name(), with_commas(group.offset)));
      }
      for (std::size_t k = group.first_signal; k < group.first_signal + group.signals; ++k) {
        header.set_signal(k, outputs_[i].name, signals_[k].first.value_or(0), signals_[k].checksum);
      }
    }
    header.add_comment(request_.note.text);
    header_file_->write(bytes_of(header.text()));
    return Outcome::complete;
  }

  [[nodiscard]] std::uint64_t clipped(std::size_t column) const noexcept override {
    return signals_[column].clipped;
  }

 private:
  struct Signal {
    std::optional<std::int16_t> first;
    std::uint16_t checksum = 0;
    std::uint64_t clipped = 0;
  };

  struct Output {
    std::string name;
    os::File* file = nullptr;
    std::uint64_t written = 0;          // Samples.
    std::vector<std::int16_t> waiting;  // Between blocks, at most half of a pair.
  };

  [[nodiscard]] std::uint64_t input_records() const { return source_.info.records.value_or(0); }

  // Nothing of a name in the input's header is used but a plain extension.
  void add_signal_files(OutputFiles& files) {
    std::set<std::string> taken;
    for (const WfdbGroup& group : source_.header.groups()) {
      const std::string extension = signal_extension(group);
      os::Path path = with_extension(request_.path, extension);
      if (!taken.insert(lower_case(extension)).second) {
        path.replace_filename(fmt::format("{}_{}{}", name_, outputs_.size() + 1, extension));
      }
      os::File& file = files.add(path);
      copy_bytes(source_.signal_files[outputs_.size()], file, 0, group.offset);
      outputs_.push_back({path.filename().string(), &file});
    }
  }

  // Clipping stops one count short of the value that means "missing".
  void add_samples(const WfdbGroup& group, const Block& block, std::size_t records,
                   std::vector<std::int16_t>& samples) {
    const std::size_t lead = samples.size();
    samples.resize(lead + (records * group.samples_per_record));
    const std::int16_t missing = group.packing->missing();
    const std::int16_t highest = group.packing->highest();
    const auto lowest = static_cast<std::int16_t>(-highest);
    for_each_sample(source_, group, block, records,
                    [&](std::size_t index, std::int16_t value, std::size_t place) {
                      const bool absent = value == wfdb_missing;
                      const std::int16_t stored =
                          absent ? missing : std::clamp(value, lowest, highest);
                      Signal& signal = signals_[index];
                      if (!signal.first) signal.first = stored;
                      signal.checksum += static_cast<std::uint16_t>(stored);
                      if (!absent && stored != value) ++signal.clipped;
                      samples[lead + place] = stored;
                    });
  }

  void flush(std::size_t index, std::size_t samples) {
    if (samples == 0) return;
    const WfdbGroup& group = source_.header.groups()[index];
    Output& output = outputs_[index];
    bytes_.resize(group.packing->bytes(samples));
    group.packing->pack(std::span(output.waiting).first(samples), bytes_);
    output.file->write_at(group.offset + group.packing->bytes(output.written), bytes_of(bytes_));
    output.written += samples;
    output.waiting.erase(output.waiting.begin(),
                         output.waiting.begin() + static_cast<std::ptrdiff_t>(samples));
  }

  void warn_of_input(std::vector<std::string>& warnings) const {
    const WfdbHeader& header = source_.header;
    // The output's checksums are true, so they would hide this from every later reader.
    for (std::size_t i = 0; i < signals_.size() && header.records() != 0; ++i) {
      const std::uint16_t stated = header.checksum(i).value_or(0);
      if (stated == 0 || stated == source_.checksums[i]) continue;  // 0 is often a placeholder.
      warnings.push_back(fmt::format("{}: the samples of '{}' do not match their checksum",
                                     header.name(), header.channels()[i].name));
    }
    if (records_ * request_.decimate >= input_records()) return;
    warnings.push_back(
        fmt::format("the last {} frames do not fill a decimated one, and are dropped",
                    input_records() - (records_ * request_.decimate)));
  }

  // No header lists them, so readers go by the name. They may be someone's work, and so stay.
  void warn_of_older_annotations(std::vector<std::string>& warnings) const {
    for (const os::Path& name : os::names_in(request_.path.parent_path())) {
      if (name.stem() != name_) continue;
      const os::Path path = request_.path.parent_path() / name;
      if (is_among(path, paths_) || !read_annotations(path)) continue;
      warnings.push_back(fmt::format(
          "{}: is not from the input, but will pass for the output's annotations", path.string()));
    }
  }

  const WfdbRecord& source_;
  OutputRequest request_;
  std::string name_;
  std::vector<Signal> signals_;
  std::vector<Output> outputs_;
  std::vector<os::Path> paths_;
  os::File* header_file_ = nullptr;
  std::string bytes_;
  std::uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<Writer> make_wfdb_writer(const WfdbRecord& record, const OutputRequest& request,
                                         OutputFiles& files) {
  require_file_output(record.info, request);
  require_own_type(record.info, request);
  return std::make_unique<WfdbWriter>(record, request, files);
}

}  // namespace firth::formats
