#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <new>

#include "command.hpp"
#include "console.hpp"
#include "interruption.hpp"
#include "parser.hpp"

namespace firth::cli {
namespace {

ExitStatus fail(std::string_view message, ExitStatus status, Style style) {
  print_message(fmt::format("firth: {}\n", message));
  if (style == Style::json) print_json_error(message);
  return status;
}

ExitStatus run(std::span<const char* const> arguments) {
  const bool json = std::any_of(arguments.begin(), arguments.end(),
                                [](std::string_view argument) { return argument == "--json"; });
  const Style style = json ? Style::json : Style::text;
  try {
    const std::unique_ptr<Command> command = parse_arguments(arguments);
    return command ? command->run(style) : ExitStatus::done;
  } catch (const UsageError& error) {
    return fail(error.what(), ExitStatus::wrong_usage, style);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", ExitStatus::failed, style);
  } catch (const std::exception& error) {
    return fail(error.what(), ExitStatus::failed, style);
  }
}

}  // namespace
}  // namespace firth::cli

int main(int argc, char** argv) {
  try {
    const auto status = firth::cli::run({argv + std::min(argc, 1), argv + argc});
    firth::cli::end_if_interrupted();
    return static_cast<int>(status);
  } catch (const std::exception&) {
    return static_cast<int>(firth::cli::ExitStatus::failed);  // Reporting a failure failed too.
  }
}
