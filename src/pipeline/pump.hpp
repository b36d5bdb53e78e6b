// Moving a recording from its reader, along the routes, to the writers.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "formats/timeline/event_log.hpp"
#include "pipeline/route.hpp"

namespace firth::pipeline {

/// A writer, and the routes that fill its blocks.
struct Destination {
  formats::Writer* writer = nullptr;
  std::span<Route> routes;

  /// If set, it is called from the `catch` of the destination's first failure, and the others go on
  /// without it. Otherwise that failure ends the pass.
  std::function<void()> on_failure{};
};

/// Records [first, end) of the input, which lie in one segment and make one of the output.
struct Span {
  std::size_t segment = 0;
  std::uint64_t first = 0;
  std::uint64_t end = 0;  ///< For a pipe, the greatest there can be.
};

/// Every segment, or else what the crop of the routes depends on.
[[nodiscard]] std::vector<Span> spans_to_read(const RecordingInfo& info,
                                              std::span<const Destination> destinations);

/// One pass over the input. There are two blocks for it and two for each writer: while the caller's
/// thread runs the routes on one of each, other threads read the next and write the last.
///
/// Each block is also shown to `look`. After each, and now and then while a writer is slow,
/// `report` is given the number of records that are done. If anything throws, the other threads
/// have stopped by the time that it comes out.
void pump(formats::Reader& reader, std::span<const Span> spans,
          std::span<const Destination> destinations,
          const std::function<void(const formats::RecordsInBlock&)>& look,
          const std::function<void(std::uint64_t records)>& report);

}  // namespace firth::pipeline
