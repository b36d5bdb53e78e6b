#include "parser.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "console.hpp"
#include "firth/version.hpp"

namespace firth::cli {
namespace {

// Where the descriptions start in a command's help.
constexpr std::size_t help_column = 32;

bool is_argument(const Option& option) {
  return !option.name.starts_with('-');
}

std::string overview() {
  std::string text =
      "firth filters multi-channel recordings on CPU cores and OpenCL GPUs.\n\n"
      "Usage: firth COMMAND [options]\n       firth --version\n\nCommands:\n";
  for (const CommandEntry& entry : commands()) {
    text += fmt::format("  {:<9} {}\n", entry.name, entry.summary);
  }
  return text +
         "\nExample:\n  firth filter in.edf out.edf --band 1 40\n\n"
         "'firth COMMAND --help' lists a command's options.\n";
}

// `text` with `columns` spaces after each of its newlines.
std::string indent(std::string_view text, std::size_t columns) {
  std::string result;
  for (const char letter : text) {
    result += letter;
    if (letter == '\n') result.append(columns, ' ');
  }
  return result;
}

std::string help_line(const Option& option) {
  std::string left = fmt::format("  {} {}", option.name, option.values);
  if (left.size() + 2 > help_column) left = indent(left + '\n', help_column);
  return fmt::format("{:<{}}{}\n", left, help_column, indent(option.help, help_column));
}

std::string help(const CommandEntry& entry, const Options& options) {
  std::string usage = fmt::format("firth {}", entry.name);
  std::string lines;
  std::string_view heading;
  for (const Option& option : options.all()) {
    const std::string_view wanted = is_argument(option) ? "Arguments" : option.heading.c_str();
    if (wanted != heading) lines += fmt::format("\n{}:\n", wanted);
    heading = wanted;
    lines += help_line(option);
    if (is_argument(option)) usage += ' ' + option.name;
  }
  return fmt::format("{}\n\nUsage: {} [options]\n{}\nExample:\n  {}\n", entry.summary, usage, lines,
                     indent(entry.example, 2));
}

void add_to(CLI::App& app, const Option& option) {
  const auto store = [&option](const CLI::results_t& values) {
    try {
      option.store(values);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", option.name, error.what()));
    }
    return true;
  };
  if (option.takes_the_rest) {
    app.add_option(option.name, store)->expected(-1)->allow_extra_args()->take_all();
  } else if (is_argument(option)) {
    app.add_option(option.name, store)->required();
  } else if (option.values.empty()) {
    app.add_flag_callback(option.name, [store] { store({}); })->disable_flag_override();
  } else {
    const auto words = 1 + std::count(option.values.begin(), option.values.end(), ' ');
    app.add_option(option.name, store)
        ->type_size(static_cast<int>(words))
        ->type_name(option.values);
  }
}

std::unique_ptr<Command> parse_command(const CommandEntry& entry,
                                       std::span<const char* const> arguments) {
  std::unique_ptr<Command> command = entry.make();
  Options options;
  command->declare(options);
  options.heading("General");
  bool json = false;  // main() looks for it itself, to report a usage error in JSON too.
  options.flag("--json", json, "Print the result as one JSON object");

  CLI::App app;
  for (const Option& option : options.all()) add_to(app, option);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    print(help(entry, options));
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see 'firth {} --help'", error.what(), entry.name));
  }
  return command;
}

}  // namespace

std::unique_ptr<Command> parse_arguments(std::span<const char* const> arguments) {
  if (arguments.empty()) throw UsageError("no command was given\n\n" + overview());
  const std::string_view first = arguments.front();
  if (first == "--help" || first == "-h") {
    print(overview());
    return nullptr;
  }
  if (first == "--version") {
    print(fmt::format("firth {}\n", version()));
    return nullptr;
  }
  for (const CommandEntry& entry : commands()) {
    if (entry.name == first) return parse_command(entry, arguments.subspan(1));
  }
  throw UsageError(fmt::format("'{}' is not a command; see 'firth --help'", first));
}

}  // namespace firth::cli
