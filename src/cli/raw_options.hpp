// The options that describe a file without a header, which `filter` and `info` share.
#pragma once

#include <optional>
#include <string>

#include "firth/recording.hpp"
#include "options.hpp"

namespace firth::cli {

/// Declares --channels, --dtype, --rate and --layout under a heading of their own.
void declare_raw_options(Options& options, RawOptions& raw);

/// Declares an option whose value is a sample type.
void declare_sample_type(Options& options, std::string name, std::optional<SampleType>& type,
                         std::string help);

}  // namespace firth::cli
