// The job for one recording of a study, with the files that the study adds to its output.
#pragma once

#include "firth/filter_files.hpp"
#include "pipeline/job.hpp"

namespace firth::pipeline {

/// Runs `job` from the input of `planned` to its output, which lies within `folder`. The job's
/// report is the study's. BIDS sidecars, the recording's page and its figures appear with the
/// output, so a study that is resumed has them for all that it skips.
JobSummary run_study_job(const FileResult& planned, const os::Path& folder, FilterFileOptions job,
                         JobExtent extent, const formats::OutputGuard& guard);

}  // namespace firth::pipeline
