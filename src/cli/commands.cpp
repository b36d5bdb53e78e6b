#include <vector>

#include "command.hpp"

namespace firth::cli {

// Each is defined in the command's own file, as in: CommandEntry info_command();

std::span<const CommandEntry> commands() {
  static const std::vector<CommandEntry> table = {
  };
  return table;
}

}  // namespace firth::cli
