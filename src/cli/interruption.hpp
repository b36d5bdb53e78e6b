#pragma once

#include <stdexcept>

namespace firth::cli {

/// Ctrl-C or a request to terminate has come.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted; the unfinished output is discarded") {}
};

/// From now on, the first such signal is only noted, so that a job can clear its drafts away. A
/// second ends the process at once.
void defer_interruption();

/// Throws Interrupted if a signal was noted.
void throw_if_interrupted();

/// Ends the process by the signal that was noted, if any: that is what stops a shell's loop too.
void end_if_interrupted() noexcept;

}  // namespace firth::cli
