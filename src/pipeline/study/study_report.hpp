// The files of a study's report: the page that its job names, and beside that a folder with a page
// and the figures of each recording.
#pragma once

#include <span>

#include "firth/filter_files.hpp"
#include "formats/output_files.hpp"

namespace firth::pipeline {

/// The page of the recording whose `output` lies within `folder`.
[[nodiscard]] os::Path page_of(const os::Path& report, const os::Path& folder,
                               const os::Path& output);

/// Throws the FileError that write_study_report() would, if the report's place is taken.
void check_study_report(const FilterFilesOptions& options, const formats::OutputGuard& guard);

/// The figures come from the files that jobs have left, in this run or an earlier one.
void write_study_report(std::span<const FileResult> results, const os::Path& folder,
                        const FilterFilesOptions& options, const formats::OutputGuard& guard);

}  // namespace firth::pipeline
