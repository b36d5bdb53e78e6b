#pragma once

#include "firth/filter_file.hpp"
#include "formats/output_files.hpp"

namespace firth::pipeline {

/// The steps of `output`, with their files read. It adds those to `files`.
[[nodiscard]] std::vector<Step> load_steps(const JobOutput& output, const FilterFileOptions& job,
                                           std::vector<os::Path>& files);

/// filter_file(), with a say in which files may be replaced.
JobSummary run_job(const os::Path& in, const os::Path& out, const FilterFileOptions& options,
                   const formats::OutputGuard& guard);

}  // namespace firth::pipeline
