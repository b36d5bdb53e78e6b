#pragma once

#include <memory>

#include "command.hpp"

namespace firth::cli {

/// The command that the arguments name, with its options stored; or null if they only asked for
/// help or the version, which is then printed. Throws UsageError.
[[nodiscard]] std::unique_ptr<Command> parse_arguments(std::span<const char* const> arguments);

}  // namespace firth::cli
