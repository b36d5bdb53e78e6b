// A job's outputs and steps: checking them, and reading the files that they name.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/option_name.hpp"
#include "dsp/plan/context.hpp"
#include "firth/design_files.hpp"
#include "firth/error.hpp"
#include "firth/job_options.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/matrix_file.hpp"
#include "pipeline/input.hpp"
#include "pipeline/window_model.hpp"

namespace firth {
namespace pipeline {
namespace {

JobStep only_step_of(const FilterFileOptions& options) {
  JobStep step(Step{.pick = options.pick,
                    .skip = options.skip,
                    .taps = options.taps,
                    .design = options.design,
                    .phase = options.phase,
                    .pad = options.pad,
                    .align_adc = options.align_adc,
                    .decimate = options.decimate,
                    .reference = options.reference});
  step.taps_file = options.taps_file;
  step.taps_scale = options.taps_scale;
  return step;
}

Taps scaled(const Taps& taps, double scale) {
  std::vector<double> values;
  for (std::size_t row = 0; row < taps.filters(); ++row) {
    for (const double tap : taps.filter(row)) values.push_back(tap * scale);
  }
  return Taps::per_channel(std::move(values), taps.filters());
}

void require_extension(std::string_view option, const os::Path& path, std::string_view extension) {
  if (path.empty() || formats::extension_of(path) == extension) return;
  throw InvalidArgument(
      fmt::format("{} needs a name that ends in {}", option_name(option), extension));
}

void validate_output(const JobOutput& output, bool only_convert) {
  require_extension("save-probe", output.save_probe, ".json");
  if (output.report == "-") {
    throw InvalidArgument(fmt::format("{} needs the name of a file", option_name("report")));
  }
  if (output.steps.empty() && !only_convert) validate(Step{});
  for (std::size_t number = 0; number < output.steps.size(); ++number) {
    dsp::with_context(dsp::step_context(number, output.steps.size()),
                      [&] { validate(output.steps[number]); });
  }
}

}  // namespace
}  // namespace pipeline

void validate(const JobStep& step) {
  if (step.taps && !step.taps_file.empty()) {
    throw InvalidArgument("give taps or a taps file, not both");
  }
  if (step.iir && !step.iir_file.empty()) {
    throw InvalidArgument("give sections or a file of them, not both");
  }
  if (step.model && !step.model_file.empty()) {
    throw InvalidArgument("give a model or a model file, not both");
  }
  if (step.matrix && !step.matrix_file.empty()) {
    throw InvalidArgument("give a matrix or a matrix file, not both");
  }
  if (!step.save_matrix.empty() && !step.whiten) {
    throw InvalidArgument(fmt::format("{} needs {} in the same step", option_name("save-matrix"),
                                      option_name("whiten")));
  }
  pipeline::require_extension("save-matrix", step.save_matrix, ".npy");
  Step with_values = static_cast<const Step&>(step);
  if (!step.model_file.empty()) {
    with_values.model =
        WindowModel{.run = [](const ArrayView& /*windows*/) { return std::vector<float>(); }};
  }
  if (!step.taps_file.empty()) with_values.taps = Taps{1.0};
  if (!step.iir_file.empty()) with_values.iir = Sections({Section{}});
  if (!step.matrix_file.empty()) with_values.matrix = {1, 1, {1}};
  if (step.taps_scale && !with_values.taps) {
    throw InvalidArgument(
        fmt::format("{} needs {}", option_name("taps-scale"), option_name("taps")));
  }
  validate(with_values);
}

LoadedStep load_step(const JobStep& step, std::string_view encoding, const Placement& placement) {
  validate(step);
  LoadedStep loaded{static_cast<const Step&>(step)};
  if (!step.taps_file.empty()) {
    TapsFile file = read_taps(step.taps_file, step.taps_scale, encoding);
    loaded.step.taps = std::move(file.taps);
    loaded.step.taps_rate = file.rate;
    loaded.files.push_back(std::move(file.path));
  } else if (step.taps && step.taps_scale) {
    loaded.step.taps = pipeline::scaled(*step.taps, *step.taps_scale);
  }
  if (!step.iir_file.empty()) {
    SectionsFile file = read_sections(step.iir_file, encoding);
    loaded.step.iir = std::move(file.sections);
    loaded.step.iir_rate = file.rate;
    loaded.files.push_back(std::move(file.path));
  }
  if (!step.model_file.empty()) {
    loaded.step.model = pipeline::open_window_model(step.model_file, placement, loaded.files);
  }
  if (!step.matrix_file.empty()) {
    formats::MatrixFile file = formats::read_matrix(step.matrix_file, encoding);
    loaded.step.matrix = std::move(file.matrix);
    loaded.files.push_back(std::move(file.path));
  }
  return loaded;
}

std::vector<JobOutput> outputs_of(const std::filesystem::path& out,
                                  const FilterFileOptions& options) {
  const JobStep only = pipeline::only_step_of(options);
  if (const PlainObject given = step_keywords(only); !options.steps.empty() && !given.empty()) {
    throw InvalidArgument(
        fmt::format("'{}' is an option of a step, and there is a list of steps; put it in one",
                    given.front().name));
  }
  if (options.only_convert &&
      (!options.steps.empty() || !step_keywords(only).empty() || !options.report.empty())) {
    throw InvalidArgument("a conversion has no step, and no report on one");
  }
  const bool has_only_step = options.steps.empty() && !options.only_convert;
  std::vector<JobOutput> outputs{{out, has_only_step ? std::vector{only} : options.steps,
                                  options.out_type, options.allow_trigger_loss, options.report,
                                  options.drop, options.save_probe}};
  outputs.insert(outputs.end(), options.also.begin(), options.also.end());
  return outputs;
}

FilterFileOptions with_outputs(const FilterFileOptions& job, std::span<const JobOutput> outputs) {
  const JobOutput& first = outputs.front();
  return {.steps = first.steps,
          .raw = job.raw,
          .channel_overrides = job.channel_overrides,
          .out_type = first.out_type,
          .allow_trigger_loss = first.allow_trigger_loss,
          .overwrite = job.overwrite,
          .report = first.report,
          .drop = first.drop,
          .save_probe = first.save_probe,
          .also = {outputs.begin() + 1, outputs.end()},
          .joined = job.joined,
          .start = job.start,
          .stop = job.stop,
          .events = job.events,
          .sync_edges = job.sync_edges,
          .placement = job.placement,
          .precision = job.precision,
          .progress = job.progress,
          .only_convert = job.only_convert};
}

void validate(const FilterFileOptions& options) {
  if (!(options.start.value_or(0) >= 0)) {
    throw InvalidArgument(fmt::format("{} must be 0 or more", option_name("start")));
  }
  if (options.stop && !(*options.stop > options.start.value_or(0))) {
    throw InvalidArgument(fmt::format("{} must be after the start", option_name("stop")));
  }
  pipeline::validate_overrides(options.channel_overrides);
  for (const JobOutput& output : outputs_of({}, options)) {
    dsp::with_context(output.path.string(),
                      [&] { pipeline::validate_output(output, options.only_convert); });
  }
  if (std::ranges::any_of(options.also, [](const JobOutput& each) { return each.path.empty(); })) {
    throw InvalidArgument(fmt::format("an output of {} has no name", option_name("also")));
  }
}

}  // namespace firth
