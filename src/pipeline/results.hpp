// Gathering what a job did, for its summary and its report.
#pragma once

#include "firth/filter_file.hpp"
#include "pipeline/report/report.hpp"
#include "pipeline/routes.hpp"

namespace firth::pipeline {

/// Adds the filters' warnings that `summary` does not have yet. One gains some if a device fails.
void add_warnings(const Routes& routes, JobSummary& summary);

/// What has become of each channel of the input so far in this pass.
[[nodiscard]] std::vector<ChannelSummary> summarise_channels(const RecordingInfo& info,
                                                             const Plan& plan,
                                                             const Routes& routes);

/// Fills in the filters, channels and segments of `summary` once the samples have gone through, and
/// warns of what was clipped or lost.
void add_results(const RecordingInfo& info, const Plan& plan, const Routes& routes,
                 const formats::Writer& writer, JobSummary& summary);

/// Adds the samples that `writer` has clipped itself. It must not be writing.
void add_writer_counts(const Plan& plan, const formats::Writer& writer,
                       std::span<ChannelSummary> channels);

/// The stages were watched, and `summary` has its results.
[[nodiscard]] Report make_report(const RecordingInfo& info, const Plan& plan, const Routes& routes,
                                 const FilterFileOptions& options, const JobSummary& summary);

}  // namespace firth::pipeline
