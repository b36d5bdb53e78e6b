// A WFDB record that is open for reading, as its reader and its writer share it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/format.hpp"
#include "formats/wfdb/header.hpp"

namespace firth::formats {

struct WfdbAnnotator {
  std::string extension;
  std::string bytes;
};

struct WfdbRecord {
  WfdbHeader header;
  RecordingInfo info;
  BlockShape shape;
  std::vector<os::File> signal_files;  ///< One for each of the header's groups.
  std::vector<WfdbAnnotator> annotators;

  /// Of each signal, over all that has been read.
  std::vector<std::uint16_t> checksums;
};

/// Calls `visit(signal, in_block, in_file)` for each sample that a group has in the first `records`
/// of a block, with its place among the samples of the file.
template <class Visit>
void for_each_sample(const WfdbRecord& record, const WfdbGroup& group, const Block& block,
                     std::size_t records, const Visit& visit) {
  std::size_t start = 0;
  for (std::size_t i = 0; i < group.signals; ++i) {
    const std::size_t signal = group.first_signal + i;
    const std::size_t count = record.shape.columns[signal].frames_per_record;
    auto* const row = static_cast<std::int16_t*>(block.column(signal).data);
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t r = 0; r < records; ++r) {
        visit(signal, row[(r * count) + k], (r * group.samples_per_record) + start + k);
      }
    }
    start += count;
  }
}

/// The extension of a group's output file: the input's, if that is a plain one.
[[nodiscard]] std::string signal_extension(const WfdbGroup& group);

[[nodiscard]] std::unique_ptr<Writer> make_wfdb_writer(const WfdbRecord& record,
                                                       const OutputRequest& request,
                                                       OutputFiles& files);

}  // namespace firth::formats
