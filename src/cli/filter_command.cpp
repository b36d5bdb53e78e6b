// firth filter IN OUT, firth filter --out-dir DIR IN..., and firth convert, which has no step.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "commands.hpp"
#include "console.hpp"
#include "explanation.hpp"
#include "firth/summaries.hpp"
#include "firth/terminal.hpp"
#include "firth/words.hpp"
#include "interruption.hpp"
#include "job_summary.hpp"
#include "progress_bar.hpp"

namespace firth::cli {
namespace {

void check_one_job(const FilterArguments& arguments, Style style) {
  if (arguments.skip_existing) throw UsageError("--skip-existing needs --out-dir");
  if (arguments.rest.empty()) throw UsageError("OUT is required; see 'firth filter --help'");
  if (arguments.rest.size() > 1) {
    throw UsageError(
        fmt::format("'{}' follows IN and OUT; for many inputs, give --out-dir DIR or --join",
                    arguments.rest[1]));
  }
  if (arguments.rest.front() != "-" &&
      std::ranges::count(arguments.outputs, "-", &JobOutput::path) == 0) {
    return;
  }
  if (style == Style::json) {
    throw UsageError("--json and the samples cannot both go to standard output");
  }
  if (detail::is_terminal(detail::StandardStream::output)) {
    throw UsageError("standard output is a terminal; send the samples to a file or a pipe");
  }
}

class FilterCommand {
 public:
  FilterCommand(const FilterArguments& arguments, FilterFileOptions job, Style style)
      : arguments_(arguments), job_(std::move(job)), style_(style) {}

  ExitStatus run_one() {
    const JobSummary summary = filter_file(arguments_.in, arguments_.rest.front(), watched_job());
    print_summary(summary);
    if (style_ == Style::json) print_plain_as_json(to_plain(summary, job_));
    return ExitStatus::done;
  }

  ExitStatus run_many() {
    std::vector<std::filesystem::path> inputs = {arguments_.in};
    inputs.insert(inputs.end(), arguments_.rest.begin(), arguments_.rest.end());
    const std::vector<FileResult> results =
        filter_files(inputs, arguments_.out_dir,
                     {watched_job(), arguments_.skip_existing,
                      [this](const FileResult& result) { print_result(result); }});
    const bool failed = std::ranges::count(results, FileOutcome::failed, &FileResult::outcome) > 0;
    if (style_ == Style::json) {
      print_plain_as_json(to_plain(results, job_));
    } else if (!arguments_.quiet || failed) {
      print_message(totals_text(results));
    }
    return failed ? ExitStatus::failed : ExitStatus::done;
  }

 private:
  // The job's options, with progress that goes to the terminal.
  FilterFileOptions watched_job() {
    const bool show_bar = !arguments_.quiet && detail::is_terminal(detail::StandardStream::error);
    FilterFileOptions job = job_;
    job.progress = [this, show_bar](const Progress& progress) {
      // Before the first call there is nothing to clear away, and a signal may end the process.
      if (!std::exchange(started_, true)) {
        defer_interruption();
        if (!job_.also.empty()) defer_broken_pipe();
      }
      const bool has_capture = !progress.total_samples && progress.samples > 0;
      throw_if_interrupted(has_capture ? "what came through the pipe is kept"
                                       : "any unfinished output is discarded");
      if (!bar_) bar_.emplace();
      if (progress.warnings.size() > warnings_printed_) bar_->erase();
      print_new_warnings(progress.warnings);
      if (show_bar) bar_->show(progress);
    };
    return job;
  }

  [[nodiscard]] bool shows_text() const { return style_ == Style::text && !arguments_.quiet; }

  void print_summary(const JobSummary& summary) {
    bar_.reset();
    print_new_warnings(summary.warnings);
    if (shows_text()) print_message(summary_text(summary, job_));
    if (arguments_.explain) print_message(explanation_text(summary));
  }

  void print_result(const FileResult& result) {
    if (result.summary) print_summary(*result.summary);
    bar_.reset();
    warnings_printed_ = 0;
    const std::string in = printable_line(result.input.string());
    const std::string reason = printable_line(result.reason);
    if (result.outcome == FileOutcome::failed) {
      print_message(
          fmt::format("firth: {}{}\n", reason.starts_with(in + ':') ? "" : in + ": ", reason));
    } else if (result.outcome == FileOutcome::skipped && shows_text()) {
      print_message(fmt::format("{}: skipped; {}\n", in, reason));
    }
    throw_if_interrupted("the outputs that are done are kept");
  }

  void print_new_warnings(std::span<const std::string> warnings) {
    while (warnings_printed_ < warnings.size()) print_warning(warnings[warnings_printed_++]);
  }

  const FilterArguments& arguments_;
  FilterFileOptions job_;
  Style style_;
  bool started_ = false;
  std::optional<ProgressBar> bar_;  // Of the job that is running.
  std::size_t warnings_printed_ = 0;
};

}  // namespace

void FilterArguments::end_step() {
  options.output.steps.push_back(std::exchange(options.step, {}));
}

void FilterArguments::end_output() {
  end_step();
  outputs.push_back(std::exchange(options.output, {}));
}

ExitStatus run(FilterArguments arguments, Style style) {
  arguments.end_output();
  FilterFileOptions job = with_outputs(arguments.options.job, arguments.outputs);
  const bool many = !arguments.out_dir.empty();
  if (many && arguments.join) throw UsageError("--join makes one output, and takes no --out-dir");
  if (arguments.join && !arguments.rest.empty()) {
    job.joined.assign(arguments.rest.begin(), arguments.rest.end() - 1);
    arguments.rest = {arguments.rest.back()};
  }
  if (!many) check_one_job(arguments, style);
  if (many && (!job.report.empty() || !job.also.empty())) {
    throw UsageError(fmt::format("{} is for one recording, not for --out-dir",
                                 job.also.empty() ? "--report" : "--also"));
  }
  check_usage([&] { validate(job); });
  FilterCommand command(arguments, std::move(job), style);
  return many ? command.run_many() : command.run_one();
}

ExitStatus run(const ConvertArguments& arguments, Style style) {
  const FilterArguments as_filter{
      .in = arguments.in, .rest = {arguments.out}, .quiet = arguments.quiet};
  check_one_job(as_filter, style);
  FilterFileOptions job = with_outputs(arguments.options.job, {&arguments.options.output, 1});
  job.only_convert = true;
  return FilterCommand(as_filter, std::move(job), style).run_one();
}

}  // namespace firth::cli
