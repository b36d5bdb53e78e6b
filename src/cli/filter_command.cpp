// firth filter IN OUT, and firth filter --out-dir DIR IN...
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "command.hpp"
#include "console.hpp"
#include "design_options.hpp"
#include "explanation.hpp"
#include "firth/filter_files.hpp"
#include "firth/terminal.hpp"
#include "interruption.hpp"
#include "job_summary.hpp"
#include "progress_bar.hpp"
#include "raw_options.hpp"

namespace firth::cli {
namespace {

void declare_channel_list(Options& options, std::string name, std::vector<std::string>& items,
                          std::string help) {
  const auto store = [&items](std::span<const std::string> values) {
    const std::string& list = values[0];
    for (std::size_t start = 0; start <= list.size(); start += items.back().size() + 1) {
      items.push_back(list.substr(start, list.find(',', start) - start));
      if (items.back().empty()) throw UsageError("the list has an empty item");
    }
  };
  options.custom(std::move(name), "LIST", store, std::move(help));
}

class FilterCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.argument("IN", in_,
                     "EDF, BDF, SpikeGLX, Open Ephys, BrainVision, WFDB, WAV, CSV,\n.npy or raw "
                     "samples; - is standard input");
    options.rest("OUT", rest_, "The input's own format, .npy or .csv; - is standard output");
    options.heading("Given taps");
    options.text("--taps", "FILE[:VARIABLE]", taps_file_,
                 "Text, .npy, .mat, .fcf, .coe or a C header");
    options.number("--taps-scale", "X", job_.taps_scale, "Multiply the taps by X");
    declare_design_options(options, job_.design);
    declare_phase(options);
    declare_stages(options);
    declare_raw_options(options, job_.raw);
    declare_output(options);
    declare_compute(options);
  }

  ExitStatus run(Style style) override {
    complete_options(style);
    // Output to a pipe has no draft to clear away, and a write to it can block for ever.
    if (out_ != "-") defer_interruption();
    return out_dir_.empty() ? run_one(style) : run_many(style);
  }

 private:
  void declare_phase(Options& options) {
    options.heading("Phase");
    const auto store_phase = [this](std::size_t index) {
      job_.phase = index == 1 ? Phase::zero : Phase::causal;
      job_.design.minimum_phase = index == 2;
    };
    options.choice("--phase", {"causal", "zero", "minimum"}, store_phase,
                   "Default: causal with --taps, as MATLAB; else zero, as MNE");
    options.choice(
        "--pad", {"reflect", "edge", "zero"},
        [this](std::size_t index) { job_.pad = static_cast<Pad>(index); },
        "What zero phase sees beyond each end (default reflect)");
  }

  void declare_stages(Options& options) {
    options.heading("Stages");
    options.count("--decimate", "M", job_.decimate,
                  "Keep every Mth frame; alone, it designs its own low-pass");
    options.flag("--align-adc", job_.align_adc, "Align Neuropixels channels in time");
    options.choice(
        "--reference", {"median", "mean"},
        [this](std::size_t index) { job_.reference = static_cast<Statistic>(index); },
        "Subtract it, over the filtered channels, from each frame");
    declare_channel_list(options, "--pick", job_.pick,
                         "Filter only these names or numbers, as in Fz,Cz or 0-31");
    declare_channel_list(options, "--skip", job_.skip, "Copy these channels unfiltered");
  }

  void declare_output(Options& options) {
    options.heading("Output");
    declare_sample_type(options, "--out-dtype", job_.out_type,
                        "Sample type of raw, .npy or .csv output");
    options.flag("--force", force_, "Replace files that exist");
    options.text("--out-dir", "DIR", out_dir_,
                 "Every file named is an input, and goes into DIR under its name");
    options.flag("--skip-existing", skip_existing_,
                 "With --out-dir, do only what is not there yet");
    options.text("--report", "F.html", report_, "Write a page with settings, response and spectra");
    options.flag("--quiet", quiet_, "Print only warnings and errors");
  }

  void declare_compute(Options& options) {
    options.heading("Compute");
    options.text("--device", "D[,D...]", job_.placement.device,
                 "auto (default), cpu, gpu, opencl, all, or one of 'firth devices'");
    options.count("--threads", "N", job_.placement.threads,
                  "Threads to compute on (default: one for each core)");
    const auto store_precision = [this](std::size_t index) {
      job_.precision = index == 0 ? Precision::float32 : Precision::float64;
    };
    options.choice("--precision", {"float32", "float64"}, store_precision,
                   "Default: float64 where the samples need it");
    options.flag("--explain", explain_, "Say which devices were weighed, and what each did");
  }

  void check_names() {
    if (!out_dir_.empty()) {
      if (!report_.empty()) throw UsageError("--report is for one recording, not for --out-dir");
      return;
    }
    if (skip_existing_) throw UsageError("--skip-existing needs --out-dir");
    if (rest_.empty()) throw UsageError("OUT is required; see 'firth filter --help'");
    if (rest_.size() > 1) {
      throw UsageError(
          fmt::format("'{}' follows IN and OUT; for many inputs, give --out-dir DIR", rest_[1]));
    }
    out_ = rest_.front();
  }

  void complete_options(Style style) {
    check_names();
    job_.taps_file = taps_file_;
    job_.report = report_;
    job_.overwrite = force_ ? Overwrite::replace : Overwrite::refuse;
    if (out_ == "-" && style == Style::json) {
      throw UsageError("--json and the samples cannot both go to standard output");
    }
    if (out_ == "-" && detail::is_terminal(detail::StandardStream::output)) {
      throw UsageError("standard output is a terminal; send the samples to a file or a pipe");
    }
    try {
      validate(job_);
    } catch (const InvalidArgument& error) {
      throw UsageError(error.what());
    }
  }

  // The job's options, with progress that goes to the terminal.
  FilterFileOptions watched_job() {
    const bool show_bar = !quiet_ && detail::is_terminal(detail::StandardStream::error);
    FilterFileOptions job = job_;
    job.progress = [this, show_bar](const Progress& progress) {
      throw_if_interrupted();
      if (!bar_) bar_.emplace();
      if (progress.warnings.size() > warnings_printed_) bar_->erase();
      print_new_warnings(progress.warnings);
      if (show_bar) bar_->show(progress);
    };
    return job;
  }

  void print_summary(const std::string& in, const JobSummary& summary, Style style) {
    bar_.reset();
    print_new_warnings(summary.warnings);
    if (style == Style::text && !quiet_) print_message(summary_text(in, summary));
    if (explain_) print_message(explanation_text(summary));
  }

  ExitStatus run_one(Style style) {
    const JobSummary summary = filter_file(in_, out_, watched_job());
    print_summary(in_, summary, style);
    if (style == Style::json) print_summary_json(in_, job_, summary);
    return ExitStatus::done;
  }

  void print_result(const FileResult& result, Style style) {
    const std::string in = result.input.string();
    if (result.summary) print_summary(in, *result.summary, style);
    bar_.reset();
    warnings_printed_ = 0;
    if (result.outcome == FileOutcome::failed) {
      const bool named = result.reason.starts_with(in + ':');
      print_message(fmt::format("firth: {}{}\n", named ? "" : in + ": ", result.reason));
    } else if (result.outcome == FileOutcome::skipped && style == Style::text && !quiet_) {
      print_message(fmt::format("{}: skipped; {}\n", in, result.reason));
    }
    throw_if_interrupted();
  }

  ExitStatus run_many(Style style) {
    std::vector<std::filesystem::path> inputs = {in_};
    inputs.insert(inputs.end(), rest_.begin(), rest_.end());
    const std::vector<FileResult> results = filter_files(
        inputs, out_dir_,
        {watched_job(), skip_existing_, [&](const FileResult& one) { print_result(one, style); }});
    const bool failed = std::any_of(results.begin(), results.end(), [](const FileResult& result) {
      return result.outcome == FileOutcome::failed;
    });
    if (style == Style::json) {
      print_results_json(job_, results);
    } else if (!quiet_ || failed) {
      print_message(totals_text(results));
    }
    return failed ? ExitStatus::failed : ExitStatus::done;
  }

  void print_new_warnings(std::span<const std::string> warnings) {
    while (warnings_printed_ < warnings.size()) print_warning(warnings[warnings_printed_++]);
  }

  std::string in_;
  std::vector<std::string> rest_;
  std::string out_;
  std::string out_dir_;
  std::string taps_file_;
  std::string report_;
  bool force_ = false;
  bool explain_ = false;
  bool skip_existing_ = false;
  bool quiet_ = false;
  FilterFileOptions job_;
  std::optional<ProgressBar> bar_;  // Of the job that is running.
  std::size_t warnings_printed_ = 0;
};

}  // namespace

CommandEntry filter_command() {
  return {"filter", "Filter a recording",
          "firth filter in.edf out.edf --band 1 40 --notch 50\n"
          "firth filter in.imec0.ap.bin out.imec0.ap.bin --band 300 6000 --design butter \\\n"
          "    --align-adc --reference median\n"
          "firth filter --out-dir filtered raw/*.edf --band 1 40 --skip-existing\n"
          "acquire | firth filter - - --channels 32 --dtype int16 --taps taps.txt | record",
          []() -> std::unique_ptr<Command> { return std::make_unique<FilterCommand>(); }};
}

}  // namespace firth::cli
