// A command is one file that defines a Command, and one line in commands.cpp.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "options.hpp"

namespace firth::cli {

enum class ExitStatus : std::uint8_t { done = 0, failed = 1, wrong_usage = 2 };

/// What goes to standard output: text for people, or with --json exactly one object.
enum class Style : std::uint8_t { text, json };

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// Binds the command's own options to its members. --json and --help are added for it.
  virtual void declare(Options& options) = 0;

  /// Does the work. main() prints an exception's message, and turns it into the exit status.
  virtual ExitStatus run(Style style) = 0;
};

struct CommandEntry {
  std::string_view name;
  std::string_view summary;  ///< One line.
  std::string_view example;  ///< Command lines that end the help, with newlines between.
  std::unique_ptr<Command> (*make)();
};

/// Every command, in the order of the help.
[[nodiscard]] std::span<const CommandEntry> commands();

}  // namespace firth::cli
