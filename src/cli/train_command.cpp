#include <fmt/core.h>

#include <string>
#include <utility>

#include "commands.hpp"
#include "console.hpp"
#include "figures.hpp"
#include "firth/terminal.hpp"
#include "firth/train_file.hpp"
#include "firth/words.hpp"
#include "interruption.hpp"
#include "progress_bar.hpp"

namespace firth::cli {
namespace {

std::string epoch_line(std::size_t number, std::size_t epochs, const Epoch& epoch) {
  std::string line = fmt::format("epoch {:{}} of {}: loss {:.4g}", number,
                                 std::to_string(epochs).size(), epochs, epoch.loss);
  if (epoch.validation_loss)
    line += fmt::format(", validation loss {:.4g}", *epoch.validation_loss);
  if (epoch.validation_accuracy)
    line += fmt::format(", accuracy {:.1f}%", 100 * *epoch.validation_accuracy);
  return line + '\n';
}

FitSummary train_in_view(const TrainArguments& arguments, FitOptions options) {
  const bool show_bar = !arguments.quiet && detail::is_terminal(detail::StandardStream::error);
  ProgressBar bar;
  bool has_started = false;
  std::size_t warnings = 0;
  std::size_t epochs = 0;
  options.progress = [&](const FitProgress& progress) {
    if (!std::exchange(has_started, true)) defer_interruption();
    throw_if_interrupted("nothing is written");
    if (warnings < progress.warnings.size() || epochs < progress.epochs.size()) bar.erase();
    while (warnings < progress.warnings.size()) print_warning(progress.warnings[warnings++]);
    for (; epochs < progress.epochs.size(); ++epochs) {
      if (!arguments.quiet)
        print_message(epoch_line(epochs + 1, options.epochs, progress.epochs[epochs]));
    }
    if (show_bar) bar.show({.samples = progress.samples, .total_samples = progress.total_samples});
  };
  const FilterFileOptions& job = arguments.options.job;
  return train_file({arguments.model, arguments.inputs, arguments.targets, arguments.out,
                     arguments.report, job.overwrite},
                    options, job.placement);
}

}  // namespace

ExitStatus run(const TrainArguments& arguments, Style style) {
  if (arguments.out == "-" && style == Style::json) {
    throw UsageError("--json and the model cannot both go to standard output");
  }
  FitOptions options = arguments.fit;
  options.shuffle = !arguments.in_order;
  check_usage([&] {
    options.optimizer = optimizer_named(arguments.optimizer);
    options.check();
  });
  const FitSummary summary = train_in_view(arguments, options);
  if (style == Style::json) {
    print_plain_as_json(to_plain(summary));
  } else if (!arguments.quiet) {
    print_message(fmt::format("{} -> {}: {} trained on {} in {} on {}\n",
                              printable_line(arguments.model), printable_line(arguments.out),
                              counted(summary.weights, "weight"),
                              counted(summary.training_samples, "sample"),
                              duration_text(summary.seconds), summary.device));
  }
  return ExitStatus::done;
}

}  // namespace firth::cli
