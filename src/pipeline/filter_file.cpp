#include "firth/filter_file.hpp"

#include <chrono>

#include "pipeline/job.hpp"
#include "pipeline/pump.hpp"
#include "pipeline/summary.hpp"

namespace firth {
namespace pipeline {
namespace {

// One job. Its members are made in the order in which a job can be refused, all before a sample
// moves: bad taps, a bad input, options that do not suit it, an output that cannot be written.
class Job {
 public:
  Job(const os::Path& in, const os::Path& out, const FilterFileOptions& options,
      const formats::OutputGuard& guard)
      : options_(options),
        recipe_(options),
        reader_(formats::open_reader({in, options.raw, [this] { tell_progress(); }})),
        summary_{.format = info().format,
                 .phase = phase_of(options),
                 .segments = info().segments.size(),
                 .warnings = info().warnings},
        plan_(make_plan(info(), out, options, recipe_, summary_.warnings)),
        files_(options.overwrite, guard),
        writer_(open_output()),
        report_(options.report.empty() ? nullptr : &files_.add(options.report)),
        pool_(options.placement.threads) {
    summary_.description = describe_job(options, plan_.groups.front(), options.reference);
    for (const Channel& channel : info().channels) record_samples_ += channel.frames_per_record;
  }

  JobSummary run() {
    while (run_pass() != formats::Outcome::complete) ++summary_.passes;
    add_results(info(), plan_, routes_, *writer_, summary_);
    if (report_ != nullptr) {
      const Report report = make_report(info(), plan_, routes_, options_, summary_);
      report_->write(formats::bytes_of(report_page(report)));
    }
    tell_progress();  // The last chance to cancel.
    files_.commit();
    summary_.files = files_.paths();
    return summary_;
  }

 private:
  [[nodiscard]] const RecordingInfo& info() const { return reader_->info(); }

  std::unique_ptr<formats::Writer> open_output() {
    for (const os::Path& file : info().files) files_.protect(file);
    files_.protect(recipe_.taps_path());
    if (!info().records) files_.make_durable();  // What came through a pipe is gone.
    return formats::open_writer(*reader_, plan_.output, files_);
  }

  // A writer that asks for another pass may want other sample types in it.
  formats::Outcome run_pass() {
    routes_ = {};  // The last pass's memory is given back first.
    routes_ = make_routes(*reader_, plan_, writer_->shape(), options_, pool_);
    add_warnings(routes_, summary_);
    Pump pump(*reader_, *writer_, routes_.all,
              choose_block_size(*reader_, writer_->shape(), routes_.all, summary_.phase), pool_);
    summary_.samples = 0;
    tell_progress();
    pump.run([this](std::uint64_t records) {
      summary_.samples = records * record_samples_;
      tell_progress();
    });
    add_warnings(routes_, summary_);
    writer_->take_clipped_counts(clipped_in_columns());
    return writer_->finish(summary_.warnings);
  }

  [[nodiscard]] std::vector<std::uint64_t> clipped_in_columns() const {
    const std::vector<ChannelSummary> channels = summarise_channels(info(), plan_, routes_);
    std::vector<std::uint64_t> counts;
    for (const formats::OutputChannel& column : plan_.output.channels) {
      counts.push_back(channels[column.source].counts.clipped);
    }
    return counts;
  }

  void tell_progress() const {
    if (!options_.progress) return;
    Progress progress{summary_.passes, summary_.samples, std::nullopt, summary_.warnings};
    if (info().records) progress.total_samples = *info().records * record_samples_;
    options_.progress(progress);
  }

  const FilterFileOptions& options_;
  Recipe recipe_;
  std::unique_ptr<formats::Reader> reader_;
  JobSummary summary_;
  Plan plan_;
  formats::OutputFiles files_;
  std::unique_ptr<formats::Writer> writer_;
  os::File* report_;
  ThreadPool pool_;
  Routes routes_;
  std::uint64_t record_samples_ = 0;
};

}  // namespace

JobSummary run_job(const os::Path& in, const os::Path& out, const FilterFileOptions& options,
                   const formats::OutputGuard& guard) {
  const auto start = std::chrono::steady_clock::now();
  validate(options);
  JobSummary summary = Job(in, out, options, guard).run();
  summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return summary;
}

}  // namespace pipeline

JobSummary filter_file(const std::filesystem::path& in, const std::filesystem::path& out,
                       const FilterFileOptions& options) {
  return pipeline::run_job(in, out, options, {});
}

}  // namespace firth
