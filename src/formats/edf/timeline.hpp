// What the records of an EDF or BDF file say of time: their onsets, their annotations, and
// BioSemi's mark for a recording that was resumed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/edf/source.hpp"
#include "formats/format.hpp"

namespace firth::formats {

struct EdfTimeline {
  std::vector<Segment> segments = {{}};  ///< Those that the records' onsets make.
  std::vector<StreamEvent> events;
  double origin = 0;  ///< The time that onsets count from, in seconds after the header's start.

  /// The first frames after the breaks that annotations and status bits mark, counted at the
  /// highest rate. They may lie within records.
  std::vector<std::int64_t> breaks;
};

/// Reads the annotation and status channels of `source`, and no other samples.
[[nodiscard]] EdfTimeline read_edf_timeline(const EdfSource& source, const InputRequest& request);

/// The first frame after a break at this position. EEGLAB puts its marks halfway between two
/// frames, and onsets are rounded text, so a little less than half a frame already rounds up.
[[nodiscard]] std::int64_t first_frame_after(double position);

}  // namespace firth::formats
