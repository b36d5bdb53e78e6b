#include "firth/train_file.hpp"

#include <fmt/core.h>

#include <functional>

#include "base/text.hpp"
#include "firth/array_file.hpp"
#include "formats/output_files.hpp"
#include "formats/parsing.hpp"
#include "pipeline/plain.hpp"
#include "pipeline/report/chart.hpp"
#include "pipeline/report/markup.hpp"

namespace firth {
namespace pipeline {
namespace {

struct LearningCurve {
  const char* name;
  std::string_view colour;
  std::vector<double> values{};
};

std::string learning_chart(double top, const char* title,
                           const std::vector<LearningCurve>& curves) {
  std::vector<double> all;
  for (const LearningCurve& curve : curves)
    all.insert(all.end(), curve.values.begin(), curve.values.end());
  const std::size_t epochs = curves.front().values.size();
  Chart chart({70, top, 700, 240}, title,
              {0, static_cast<double>(epochs + 1), "Epoch", Axis::Kind::whole_numbers},
              axis_around(all, title));
  for (const LearningCurve& curve : curves) {
    if (curve.values.empty()) continue;
    const auto point = [&](std::size_t i) {
      return Point{static_cast<double>(i + 1), curve.values[i]};
    };
    chart.line(epochs, point, curve.colour);
    chart.dot(point(epochs - 1), curve.colour, 3);
    chart.legend(curve.name, curve.colour);
  }
  return chart.svg();
}

std::string training_report(const TrainingFiles& files, const FitSummary& summary) {
  LearningCurve training{"Training", ink::result};
  LearningCurve validation{"Validation", ink::notice};
  LearningCurve accuracy = validation;
  for (const Epoch& epoch : summary.epochs) {
    training.values.push_back(epoch.loss);
    if (epoch.validation_loss) validation.values.push_back(*epoch.validation_loss);
    if (epoch.validation_accuracy) accuracy.values.push_back(100 * *epoch.validation_accuracy);
  }
  const std::string title = fmt::format("{} trained on {}", counted(summary.weights, "weight"),
                                        counted(summary.training_samples, "sample"));
  std::string content =
      svg_text({70, 28}, title, fmt::format(R"(font-size="18" fill="{}")", ink::text)) +
      learning_chart(70, "Loss", {training, validation});
  if (!accuracy.values.empty()) content += learning_chart(400, "Accuracy (%)", {accuracy});
  std::string picture = svg_picture(800, accuracy.values.empty() ? 370 : 700, title, content);
  if (formats::extension_of(files.report) == ".svg") return picture;
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{}</title>\n"
      "<body style=\"max-width:800px;margin:auto\">\n{}</body>\n</html>\n",
      escaped(title), picture);
}

void protect_model(formats::OutputFiles& outputs, const Model& model) {
  for (const os::Path& file : model.files()) outputs.protect(file);
}

}  // namespace
}  // namespace pipeline

FitSummary train_file(const TrainingFiles& files, const FitOptions& options,
                      const Placement& placement) {
  const std::string kind = formats::extension_of(files.report);
  if (!files.report.empty() && kind != ".html" && kind != ".svg") {
    throw InvalidArgument("the name of the report must end in .html or .svg");
  }
  Model model(files.model, {placement});
  const ArraySource inputs = open_array(files.inputs);
  const ArraySource targets = open_array(files.targets, Reals::any);
  const auto protect_inputs = [&](formats::OutputFiles& outputs) {
    pipeline::protect_model(outputs, model);
    outputs.protect(files.inputs);
    outputs.protect(files.targets);
  };
  {
    formats::OutputFiles trial(files.overwrite);
    protect_inputs(trial);
    for (const os::Path& path : {files.out, files.report}) {
      if (!path.empty() && !formats::is_stream(path)) trial.add(path);
    }
  }
  FitSummary summary = model.fit(inputs, targets, options);

  formats::OutputFiles outputs(files.overwrite);
  protect_inputs(outputs);
  outputs.add(files.out).write(formats::bytes_of(model.to_bytes()));
  if (!files.report.empty())
    outputs.add(files.report).write(formats::bytes_of(pipeline::training_report(files, summary)));
  outputs.commit();
  return summary;
}

void save_model(const Model& model, const std::filesystem::path& path, Overwrite overwrite) {
  formats::OutputFiles outputs(overwrite);
  pipeline::protect_model(outputs, model);
  outputs.add(path).write(formats::bytes_of(model.to_bytes()));
  outputs.commit();
}

PlainValue to_plain(const FitSummary& summary) {
  const auto plain_epoch = [](const Epoch& epoch) {
    return pipeline::ObjectMaker()
        .add("loss", epoch.loss)
        .add("validation_loss", epoch.validation_loss)
        .add("validation_accuracy", epoch.validation_accuracy)
        .done();
  };
  return pipeline::ObjectMaker()
      .add("epochs", pipeline::plain_list(summary.epochs, plain_epoch))
      .add("trained", summary.trained)
      .add("weights", summary.weights)
      .add("training_samples", summary.training_samples)
      .add("validation_samples", summary.validation_samples)
      .add("device", summary.device)
      .add("seconds", summary.seconds)
      .add("warnings", summary.warnings)
      .done();
}

}  // namespace firth
