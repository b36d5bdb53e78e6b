#include <vector>

#include "command.hpp"

namespace firth::cli {

// Each is defined in the command's own file, as in: CommandEntry info_command();
CommandEntry design_command();
CommandEntry devices_command();
CommandEntry doctor_command();
CommandEntry filter_command();
CommandEntry infer_command();
CommandEntry info_command();

std::span<const CommandEntry> commands() {
  static const std::vector<CommandEntry> table = {
      filter_command(),  design_command(), info_command(),
#ifdef FIRTH_WITH_ML
      infer_command(),
#endif
      devices_command(), doctor_command(),
  };
  return table;
}

}  // namespace firth::cli
