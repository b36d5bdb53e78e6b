// Renaming several files as if in one step, which no file system offers.
#pragma once

#include <vector>

#include "base/os/file.hpp"

namespace firth::os {

struct Renaming {
  Path from;
  Path to;
};

/// Makes the renamings in order, none of which replaces a file, and then removes `leftovers`. If
/// one fails, those before it are undone and FileError is thrown.
///
/// They are made by run_sheltered(), so a kill stops them half-way only if it takes both processes.
void rename_together(const std::vector<Renaming>& renamings, const std::vector<Path>& leftovers);

}  // namespace firth::os
