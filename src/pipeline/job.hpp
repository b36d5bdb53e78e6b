#pragma once

#include "firth/filter_file.hpp"
#include "formats/output_files.hpp"

namespace firth::pipeline {

/// filter_file(), with a say in which files may be replaced.
JobSummary run_job(const os::Path& in, const os::Path& out, const FilterFileOptions& options,
                   const formats::OutputGuard& guard);

}  // namespace firth::pipeline
