#include "firth/filter_file.hpp"

#include <fmt/core.h>

#include <chrono>
#include <exception>

#include "base/option_name.hpp"
#include "pipeline/job.hpp"
#include "pipeline/losses.hpp"
#include "pipeline/progress_teller.hpp"
#include "pipeline/pump.hpp"
#include "pipeline/results.hpp"

namespace firth {
namespace pipeline {
namespace {

std::uint64_t samples_per_record(const RecordingInfo& info) {
  std::uint64_t samples = 0;
  for (const Channel& channel : info.channels) samples += channel.frames_per_record;
  return samples;
}

// One job. Its members are made in the order in which a job can be refused, all before a sample is
// written: bad taps, a bad input, options that do not suit it, an output that cannot be written.
class Job {
 public:
  Job(const os::Path& in, const os::Path& out, const FilterFileOptions& options,
      const formats::OutputGuard& guard)
      : options_(options),
        teller_(options.progress, summary_.warnings),
        recipe_(options),
        reader_(open_input(in)),
        pipe_(dynamic_cast<formats::PipeReader*>(reader_.get())),
        record_samples_(samples_per_record(info())),
        plan_(make_plan(*reader_, out, options, recipe_, summary_.warnings)),
        files_(options.overwrite, guard, [this] { teller_.while_writing(); }),
        writer_(open_output()),
        report_(options.report.empty() ? nullptr : &files_.add(options.report)),
        pool_(options.placement.threads) {
    summary_.input = in;
    summary_.output = out;
    summary_.format = info().format;
    summary_.description = describe_job(options, plan_.groups.front(), options.reference);
    summary_.phase = phase_of(options);
    summary_.segments = info().segments.size();
    if (pipe_ != nullptr && formats::is_stream(out)) pipe_->return_frames_on_arrival();
  }

  JobSummary run() {
    while (run_pass() != formats::Outcome::complete) ++summary_.passes;
    add_results(info(), plan_, routes_, *writer_, summary_);
    refuse_losses(summary_.channels);
    if (report_ != nullptr) attempt([this] { write_report(); });
    teller_.tell();  // The last chance to cancel.
    files_.commit();
    throw_what_was_put_off();
    summary_.files = files_.paths();
    return summary_;
  }

 private:
  [[nodiscard]] const RecordingInfo& info() const { return reader_->info(); }

  [[nodiscard]] std::optional<std::uint64_t> total_samples() const {
    if (!info().records) return std::nullopt;
    return *info().records * record_samples_;
  }

  std::unique_ptr<formats::Reader> open_input(const os::Path& in) {
    auto reader = formats::open_reader({in, options_.raw, [this] { teller_.while_reading(); }});
    summary_.warnings = reader->info().warnings;
    return reader;
  }

  std::unique_ptr<formats::Writer> open_output() {
    teller_.start_pass(1, total_samples(), nullptr);
    for (const os::Path& file : info().files) files_.protect(file);
    files_.protect(recipe_.taps_path());
    if (pipe_ != nullptr) files_.make_durable();
    return formats::open_writer(*reader_, plan_.output, files_);
  }

  // A writer that asks for another pass may want other sample types in it.
  formats::Outcome run_pass() {
    routes_ = {};  // The last pass's memory is given back first.
    routes_ = make_routes(*reader_, plan_, writer_->shape(), options_, pool_);
    add_warnings(routes_, summary_);
    stops_at_clipping_ = stops_at_clipping(info(), plan_.output, *writer_);
    summary_.samples = 0;
    teller_.start_pass(summary_.passes, total_samples(), pipe_);
    attempt([this] { move_samples(); });
    add_warnings(routes_, summary_);
    writer_->take_clipped_counts(clipped_in_columns());
    return writer_->finish(summary_.warnings);
  }

  void move_samples() {
    Pump pump(*reader_, *writer_, routes_.all,
              choose_block_size(*reader_, writer_->shape(), routes_.all), pool_);
    const bool can_lose = options_.decimate > 1 ||
                          (stops_at_clipping_ && is_integer(routes_.all.front().output_type));
    pump.run([&](std::uint64_t records) {
      summary_.samples = records * record_samples_;
      teller_.set_samples(summary_.samples);
      teller_.tell();
      if (can_lose) refuse_losses(summarise_channels(info(), plan_, routes_));
    });
    if (pipe_ != nullptr) pipe_->check_end();
  }

  void refuse_losses(std::span<const ChannelSummary> channels) const {
    if (!options_.allow_trigger_loss) refuse_lost_triggers(info(), channels);
    if (stops_at_clipping_) refuse_clipping(info(), plan_.output.path, channels);
  }

  [[nodiscard]] std::vector<std::uint64_t> clipped_in_columns() const {
    const std::vector<ChannelSummary> channels = summarise_channels(info(), plan_, routes_);
    std::vector<std::uint64_t> counts;
    for (const formats::OutputChannel& column : plan_.output.channels) {
      counts.push_back(channels[column.source].counts.clipped);
    }
    return counts;
  }

  void write_report() {
    const Report report = make_report(info(), plan_, routes_, options_, summary_);
    report_->write(formats::bytes_of(report_page(report)));
  }

  // What came through a pipe cannot be read again. So once some has, an error is put off until the
  // output is in its place.
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (...) {
      if (pipe_ != nullptr && summary_.samples > 0) {
        if (!failure_) failure_ = std::current_exception();
        return;
      }
      if (teller_.cancellation()) std::rethrow_exception(teller_.cancellation());
      throw;
    }
  }

  void throw_what_was_put_off() const {
    if (teller_.cancellation()) std::rethrow_exception(teller_.cancellation());
    if (!failure_) return;
    try {
      std::rethrow_exception(failure_);
    } catch (const FileError& error) {
      if (formats::is_stream(plan_.output.path)) throw;
      throw FileError(fmt::format("{}; the frames before that are in {}", unspelt_message(error),
                                  plan_.output.path.string()),
                      error.cause());
    }
  }

  const FilterFileOptions& options_;
  JobSummary summary_;
  ProgressTeller teller_;
  Recipe recipe_;
  std::unique_ptr<formats::Reader> reader_;
  formats::PipeReader* pipe_;  // The reader, if the input is a pipe.
  std::uint64_t record_samples_;
  Plan plan_;
  formats::OutputFiles files_;
  std::unique_ptr<formats::Writer> writer_;
  os::File* report_;
  ThreadPool pool_;
  Routes routes_;
  bool stops_at_clipping_ = false;
  std::exception_ptr failure_;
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

std::uint64_t JobSummary::clipped() const noexcept {
  std::uint64_t total = 0;
  for (const ChannelSummary& channel : channels) total += channel.counts.clipped;
  return total;
}

JobSummary filter_file(const std::filesystem::path& in, const std::filesystem::path& out,
                       const FilterFileOptions& options) {
  return pipeline::run_job(in, out, options, {});
}

}  // namespace firth
