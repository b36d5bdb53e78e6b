#include <fmt/format.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <string>

#include "commands.hpp"
#include "console.hpp"
#include "explanation.hpp"
#include "figures.hpp"
#include "firth/array_file.hpp"
#include "firth/error.hpp"
#include "firth/model.hpp"
#include "firth/summaries.hpp"
#include "firth/words.hpp"

namespace firth::cli {
namespace {

std::string lengths_text(const Shape& shape) {
  return shape.empty() ? "one value" : fmt::to_string(fmt::join(shape, " x "));
}

std::size_t chosen_output(const InferArguments& arguments, const Model& model) {
  const std::string& wanted = arguments.output_name;
  std::vector<std::string> names;
  for (const Port& port : model.outputs()) {
    if (wanted.empty() ? model.outputs().size() == 1 : port.name == wanted) return names.size();
    names.push_back(port.name);
  }
  throw InvalidArgument(
      fmt::format("{}: give --output one of its outputs: {}", arguments.model, name_list(names)));
}

std::vector<AnyArray> infer(Model& model, const AnyArrayView& in, const std::string& file) {
  try {
    return model.run(std::span(&in, 1));
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("{}: {}", file, error.what()));
  }
}

}  // namespace

ExitStatus run(const InferArguments& arguments, Style style) {
  if (arguments.out == "-" && style == Style::json) {
    throw UsageError("--json and the array cannot both go to standard output");
  }
  Model model(arguments.model, {arguments.options.job.placement});
  const std::size_t output = chosen_output(arguments, model);
  std::vector<std::filesystem::path> sources(model.files().begin(), model.files().end());
  sources.emplace_back(arguments.in);
  const WriteArrayOptions writing{arguments.options.job.overwrite, sources};
  check_array_output(arguments.out, writing);

  const bool takes_floats =
      model.inputs().empty() || model.inputs()[0].type == ElementType::float32;
  const AnyArray given = takes_floats ? read_array(arguments.in) : read_any_array(arguments.in);
  const AnyArrayView in = view_of(given);
  const auto start = std::chrono::steady_clock::now();
  const std::vector<AnyArray> results = infer(model, in, arguments.in);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const AnyArrayView out = view_of(results[output]);
  const Port& port = model.outputs()[output];
  write_array(arguments.out, out, port.type, port.strings, writing);

  for (const std::string& warning : model.warnings()) print_warning(warning);
  if (arguments.explain) print_message(explanation_text(model.explain()));
  if (style == Style::json) {
    print_json(
        {{"model", arguments.model},
         {"input",
          {{"file", arguments.in}, {"name", model.inputs()[0].name}, {"shape", shape_of(in)}}},
         {"output", {{"file", arguments.out}, {"name", port.name}, {"shape", shape_of(out)}}},
         {"device", model.device()},
         {"seconds", time.count()},
         {"placement", json_of(to_plain(model.explain()))},
         {"warnings", std::vector(model.warnings().begin(), model.warnings().end())}});
  } else if (!arguments.quiet) {
    print_message(fmt::format("{} ({}) -> {} ({}) in {} on {}\n", printable_line(arguments.in),
                              lengths_text(shape_of(in)), printable_line(arguments.out),
                              lengths_text(shape_of(out)), duration_text(time.count()),
                              model.device()));
  }
  return ExitStatus::done;
}

}  // namespace firth::cli
