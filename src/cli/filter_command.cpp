// firth filter IN OUT
#include <utility>

#include "command.hpp"
#include "console.hpp"
#include "design_options.hpp"
#include "explanation.hpp"
#include "firth/filter_file.hpp"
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
    options.argument("IN", in_, "EDF, BDF, SpikeGLX, .npy or raw samples; - is standard input");
    options.argument("OUT", out_, "The input's own format, .npy or .csv; - is standard output");
    options.heading("Given taps");
    options.text("--taps", "FILE[:VARIABLE]", taps_file_, "Text or .npy; a matrix is per channel");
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
    const JobSummary summary = run_job();
    print_new_warnings(summary.warnings);
    if (style == Style::json) {
      print_summary_json(in_, job_, summary);
    } else if (!quiet_) {
      print_message(summary_text(in_, summary));
    }
    if (explain_) print_message(explanation_text(summary));
    return ExitStatus::done;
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

  void complete_options(Style style) {
    job_.taps_file = taps_file_;
    job_.report = report_;
    job_.overwrite = force_ ? Overwrite::replace : Overwrite::refuse;
    if (out_ == "-" && style == Style::json) {
      throw UsageError("--json and the samples cannot both go to standard output");
    }
    if (out_ == "-" && is_terminal(StandardStream::output)) {
      throw UsageError("standard output is a terminal; send the samples to a file or a pipe");
    }
    try {
      validate(job_);
    } catch (const InvalidArgument& error) {
      throw UsageError(error.what());
    }
  }

  JobSummary run_job() {
    ProgressBar bar;
    const bool show_bar = !quiet_ && is_terminal(StandardStream::error);
    FilterFileOptions job = job_;
    job.progress = [&](const Progress& progress) {
      throw_if_interrupted();
      if (progress.warnings.size() > warnings_printed_) bar.erase();
      print_new_warnings(progress.warnings);
      if (show_bar) bar.show(progress);
    };
    return filter_file(in_, out_, job);
  }

  void print_new_warnings(std::span<const std::string> warnings) {
    while (warnings_printed_ < warnings.size()) print_warning(warnings[warnings_printed_++]);
  }

  std::string in_;
  std::string out_;
  std::string taps_file_;
  std::string report_;
  bool force_ = false;
  bool explain_ = false;
  bool quiet_ = false;
  FilterFileOptions job_;
  std::size_t warnings_printed_ = 0;
};

}  // namespace

CommandEntry filter_command() {
  return {"filter", "Filter a recording",
          "firth filter in.edf out.edf --band 1 40 --notch 50\n"
          "firth filter in.imec0.ap.bin out.imec0.ap.bin --band 300 6000 --design butter \\\n"
          "    --align-adc --reference median\n"
          "acquire | firth filter - - --channels 32 --dtype int16 --taps taps.txt | record",
          []() -> std::unique_ptr<Command> { return std::make_unique<FilterCommand>(); }};
}

}  // namespace firth::cli
