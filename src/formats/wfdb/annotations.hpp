// WFDB annotation files in the MIT format of annot(5). Their extension is the annotator's name,
// which can be anything, so they are known by their contents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"
#include "formats/events.hpp"

namespace firth::formats {

/// Of all of a record's annotation files together.
inline constexpr std::uint64_t most_annotation_file_bytes = 64U << 20U;

struct WfdbAnnotator {
  enum class State : std::uint8_t {
    whole,
    cut_off,     ///< `bytes` has its whole annotations, and an end mark that the file lacks.
    unreadable,  ///< Only its extension says what it is.
  };

  os::Path path;
  std::string bytes;
  State state = State::whole;
};

/// Nothing unless the file holds annotations, or has an extension that is usual for them.
[[nodiscard]] std::optional<WfdbAnnotator> read_annotator(const os::Path& path);

[[nodiscard]] std::size_t count_annotations(std::string_view bytes);

/// Adds annotations to the events of a record with this many frames a second, and the frames at
/// which they mark a break to `breaks`.
void add_wfdb_events(std::string_view bytes, double rate, std::string_view encoding,
                     std::vector<StreamEvent>& events, std::vector<std::int64_t>& breaks);

/// Moves annotations to the nearest frames at a new rate. Those that state a clock other
/// than the record's `rate` stay as they are.
[[nodiscard]] std::string moved_annotations(std::string_view bytes, double rate,
                                            const MovedPositions& positions);

}  // namespace firth::formats
