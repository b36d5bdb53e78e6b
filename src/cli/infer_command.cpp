#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <string>

#include "command.hpp"
#include "explanation.hpp"
#include "figures.hpp"
#include "firth/array_file.hpp"
#include "firth/error.hpp"
#include "firth/model.hpp"

namespace firth::cli {
namespace {

std::string lengths_text(const Shape& shape) {
  std::string text;
  for (const std::size_t length : shape)
    text += (text.empty() ? "" : " x ") + std::to_string(length);
  return text.empty() ? "one value" : text;
}

class InferCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.argument("MODEL", model_path_, "An ONNX model with one input");
    options.argument("IN", in_, "A .npy array of float32, in the shape that the model takes");
    options.argument("OUT", out_, "The .npy file for the result");
    options.text("--output", "NAME", output_name_,
                 "Which output to save, if the model has several");
    options.flag("--force", force_, "Replace OUT if it exists");
    options.flag("--quiet", quiet_, "Print no summary");
    options.heading("Compute");
    options.text("--device", "D[,D...]", placement_.device,
                 "auto (default), cpu, gpu, opencl, all, or one of 'firth devices'");
    options.count("--threads", "N", placement_.threads,
                  "Threads to compute on (default: one for each core)");
    options.flag("--explain", explain_, "Say which devices were weighed, and what each did");
  }

  ExitStatus run(Style style) override {
    if (out_ == "-" && style == Style::json) {
      throw UsageError("--json and the array cannot both go to standard output");
    }
    Model model(model_path_, {placement_});
    const std::size_t output = chosen_output(model);
    std::vector<std::filesystem::path> sources(model.files().begin(), model.files().end());
    sources.emplace_back(in_);
    const WriteArrayOptions writing{force_ ? Overwrite::replace : Overwrite::refuse, sources};
    check_array_output(out_, writing);

    const Array in = read_array(in_);
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Array> results = infer(model, in);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    write_array(out_, results[output], writing);

    for (const std::string& warning : model.warnings()) print_warning(warning);
    if (explain_) print_message(explanation_text(model.explain()));
    if (style == Style::json) {
      print_json({{"model", model_path_},
                  {"input", {{"file", in_}, {"name", model.inputs()[0].name}, {"shape", in.shape}}},
                  {"output",
                   {{"file", out_},
                    {"name", model.outputs()[output].name},
                    {"shape", results[output].shape}}},
                  {"device", model.device()},
                  {"seconds", time.count()},
                  {"placement", explanation_json(model.explain())},
                  {"warnings", std::vector(model.warnings().begin(), model.warnings().end())}});
    } else if (!quiet_) {
      print_message(fmt::format("{} ({}) -> {} ({}) in {} on {}\n", in_, lengths_text(in.shape),
                                out_, lengths_text(results[output].shape),
                                duration_text(time.count()), model.device()));
    }
    return ExitStatus::done;
  }

 private:
  [[nodiscard]] std::size_t chosen_output(const Model& model) const {
    std::vector<std::string> names;
    for (const Port& port : model.outputs()) {
      if (output_name_.empty() ? model.outputs().size() == 1 : port.name == output_name_)
        return names.size();
      names.push_back(port.name);
    }
    throw InvalidArgument(
        fmt::format("{}: give --output one of its outputs: {}", model_path_, name_list(names)));
  }

  [[nodiscard]] std::vector<Array> infer(Model& model, const ArrayView& in) const {
    try {
      return model.run(std::span(&in, 1));
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(fmt::format("{}: {}", in_, error.what()));
    }
  }

  std::string model_path_;
  std::string in_;
  std::string out_;
  std::string output_name_;
  Placement placement_;
  bool force_ = false;
  bool quiet_ = false;
  bool explain_ = false;
};

}  // namespace

CommandEntry infer_command() {
  return {.name = "infer",
          .summary = "Run a trained ONNX model on an array",
          .example = "firth infer eegnet.onnx windows.npy scores.npy",
          .make = []() -> std::unique_ptr<Command> { return std::make_unique<InferCommand>(); }};
}

}  // namespace firth::cli
