#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/edf/new_timeline.hpp"
#include "formats/edf/source.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// All that a file needs but its samples.
struct EdfOutput {
  EdfHeader header;  ///< With ranges that state the channels' scales, or else with none.
  std::vector<std::string> warnings;

  /// The channels that come as the input stores them, and whose ranges stay. Of int32 in EDF, the
  /// low 16 bits are stored, less 32768.
  std::vector<bool> copied{};

  /// One of these is set. With a timeline, the header's last channel holds its annotations.
  std::optional<EdfSource> source{};
  std::optional<NewEdfTimeline> timeline{};
};

/// Writes blocks of whole records.
[[nodiscard]] std::unique_ptr<Writer> start_edf_file(EdfOutput output, const RecordingInfo& info,
                                                     const OutputRequest& request,
                                                     OutputFiles& files);

/// The same for a filtered copy of `source`.
[[nodiscard]] std::unique_ptr<Writer> make_edf_writer(const EdfSource& source,
                                                      const OutputRequest& request,
                                                      OutputFiles& files);

}  // namespace firth::formats
