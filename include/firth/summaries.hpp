// What `--json` prints, and Python's results hold. docs/command-line.md lists the fields.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "firth/filter_files.hpp"
#include "firth/plain_value.hpp"

namespace firth {

/// `options` are those of the job, or of each job.
[[nodiscard]] PlainValue to_plain(const JobSummary& summary, const FilterFileOptions& options);
[[nodiscard]] PlainValue to_plain(std::span<const FileResult> results,
                                  const FilterFileOptions& options);

[[nodiscard]] PlainValue to_plain(std::span<const FoundFile> files);

/// `info` is that of a Recording, and so has a length.
[[nodiscard]] PlainValue to_plain(const RecordingInfo& info);
[[nodiscard]] PlainValue to_plain(const Channel& channel, std::uint64_t records);

[[nodiscard]] PlainValue to_plain(const Explanation& placement);

/// The time that a recording's samples cover, gaps aside, if its rate and length are known.
[[nodiscard]] std::optional<double> recorded_seconds(const RecordingInfo& info);

}  // namespace firth
