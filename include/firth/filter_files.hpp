// One job for each of many recordings: what `firth filter --out-dir` does.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/error.hpp"
#include "firth/filter_file.hpp"

namespace firth {

enum class FileOutcome : std::uint8_t { done, skipped, failed };

struct FileResult {
  std::filesystem::path input;
  std::filesystem::path output;
  FileOutcome outcome = FileOutcome::done;
  std::optional<JobSummary> summary;  ///< If it was done.
  std::string reason;                 ///< Why it was skipped or failed.
};

struct FilterFilesOptions {
  FilterFileOptions job{};  ///< For every recording. It can have no report and no `also`.

  /// Skips a recording if all the files of its output exist, whatever options made them. An Open
  /// Ephys stream that was only copied along with another is not skipped.
  bool skip_existing = false;

  /// Called on the caller's thread after each input. An exception from it, or from the job's
  /// `progress`, ends the run and comes out of filter_files(); finished outputs stay.
  std::function<void(const FileResult&)> finished{};

  /// Spells the options that a `reason` names. By default they are the command's flags.
  OptionSpelling spelling{};
};

/// Filters each input into `folder`, which is created if need be, under its own name. Returns a
/// result for each: one that fails does not stop the others, and a recording that is named again,
/// as by another of its files, is skipped. No output replaces any input or another output. The
/// streams of one Open Ephys recording are inputs of their own, and share one output folder.
///
/// Throws only for what would fail them all: bad options or taps, or a folder that cannot be made.
std::vector<FileResult> filter_files(std::span<const std::filesystem::path> inputs,
                                     const std::filesystem::path& folder,
                                     const FilterFilesOptions& options);

/// What filter_files() would make of each name, for a caller that runs the jobs apart, as on a
/// cluster. It creates `folder` and nothing else. `done`, with no summary, means "to be done".
std::vector<FileResult> plan_files(std::span<const std::filesystem::path> inputs,
                                   const std::filesystem::path& folder,
                                   const FilterFilesOptions& options);

}  // namespace firth
