// firth filter --out-dir DIR IN..., and the same for firth convert.
#include <fmt/core.h>

#include <functional>
#include <utility>

#include "commands.hpp"
#include "console.hpp"
#include "explanation.hpp"
#include "figures.hpp"
#include "firth/summaries.hpp"
#include "firth/terminal.hpp"
#include "firth/words.hpp"
#include "interruption.hpp"
#include "progress_bar.hpp"

namespace firth::cli {
namespace {

constexpr std::string_view study_interrupted =
    "the outputs that are done are kept, and --skip-existing does the rest";

std::vector<std::string> inputs_with(std::span<const FileResult> results, FileOutcome outcome) {
  std::vector<std::string> names;
  for (const FileResult& result : results) {
    if (result.outcome == outcome) names.push_back(result.input.string());
  }
  return names;
}

// Prints a numbered line for each result. A report has the same numbers.
class StudyPrinter {
 public:
  StudyPrinter(const FilterArguments& arguments, Style style)
      : arguments_(arguments),
        shows_text_(style == Style::text && !arguments.quiet),
        shows_bar_(!arguments.quiet && detail::is_terminal(detail::StandardStream::error)) {}

  void show(const Progress& progress) {
    throw_if_interrupted(study_interrupted);
    if (shows_bar_ && progress.total_samples) bar_.show(progress);
  }

  void print_result(const FileResult& result) {
    bar_.erase();
    ++number_;
    const std::string in = printable_line(result.input.string());
    const std::string reason = reason_text(result.input, result.reason);
    if (result.outcome == FileOutcome::failed) {
      print_message(fmt::format("firth: {}: {}\n", in, reason));
    } else if (result.outcome == FileOutcome::skipped) {
      print_line(fmt::format("{}: skipped; {}", in, reason));
    } else {
      const std::string bad = result.summary ? result.summary->bad_channels() : "";
      print_line(fmt::format("{} -> {}{}{}", in, result.output.string(),
                             bad.empty() ? "" : "; bad: ", bad));
    }
    if (result.summary) print_details(in, *result.summary);
    throw_if_interrupted(study_interrupted);
  }

  void print_totals(std::span<const FileResult> results, const FilterFileOptions& job) {
    bar_.erase();
    const bool is_dry = arguments_.study.dry_run;
    const std::vector<std::string> failed = inputs_with(results, FileOutcome::failed);
    if (shows_text_ && !job.report.empty() && !is_dry) {
      print_message(fmt::format("The report is {}\n", printable_line(job.report.string())));
    }
    if (!shows_text_ && failed.empty()) return;
    print_message(fmt::format(
        "{} {}, {} skipped, {} {}{}{}\n", inputs_with(results, FileOutcome::done).size(),
        is_dry ? "to do" : "done", inputs_with(results, FileOutcome::skipped).size(), failed.size(),
        is_dry ? "would fail" : "failed", failed.empty() ? "" : ": ", name_list(failed)));
  }

 private:
  // The list is the result of a dry run, and otherwise only a message.
  void print_line(std::string_view text) const {
    if (!shows_text_) return;
    (arguments_.study.dry_run ? print : print_message)(
        fmt::format("{:>5}  {}\n", number_, printable_line(text)));
  }

  void print_details(const std::string& in, const JobSummary& summary) const {
    for (const std::string& warning : summary.warnings) {
      print_warning(fmt::format("{}: {}", in, reason_text(summary.input, warning)));
    }
    if (arguments_.explain) print_message(explanation_text(summary));
  }

  const FilterArguments& arguments_;
  bool shows_text_;
  bool shows_bar_;
  ProgressBar bar_;
  std::size_t number_ = 0;
};

}  // namespace

ExitStatus run_study(const FilterArguments& arguments, const FilterFileOptions& job, Style style) {
  StudyPrinter printer(arguments, style);
  FilterFilesOptions study{.job = job,
                           .skip_existing = arguments.study.skip_existing,
                           .finished = std::bind_front(&StudyPrinter::print_result, &printer),
                           .to = arguments.study.to,
                           .dry_run = arguments.study.dry_run};
  check_usage([&] { validate(study); });
  // Until the first call there is nothing to clear away, and a signal may end the process.
  study.job.progress = [&printer, is_first = true](const Progress& progress) mutable {
    if (std::exchange(is_first, false)) defer_interruption();
    printer.show(progress);
  };
  std::vector<std::filesystem::path> inputs = {arguments.in};
  inputs.insert(inputs.end(), arguments.rest.begin(), arguments.rest.end());
  const std::vector<FileResult> results = filter_files(inputs, arguments.study.out_dir, study);
  if (style == Style::json) {
    print_plain_as_json(to_plain(results, job));
  } else {
    printer.print_totals(results, job);
  }
  return inputs_with(results, FileOutcome::failed).empty() ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace firth::cli
