// The options that `filter` and `design` share.
#pragma once

#include "firth/design.hpp"
#include "options.hpp"

namespace firth::cli {

/// Declares --band to --order under a heading of their own. --phase and --rate are the command's.
void declare_design_options(Options& options, DesignOptions& design);

/// Throws UsageError if `design` is wrong whatever the rate.
void check_design_options(const DesignOptions& design);

}  // namespace firth::cli
