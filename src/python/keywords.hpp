// The option table as Python's keywords.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

#include "firth/job_options.hpp"

namespace firth::python {

namespace nb = nanobind;

/// From those of `keywords` that are in the table and not None. Throws TypeError or
/// InvalidArgument for a value that does not suit its option.
[[nodiscard]] OptionValues options_from(const nb::dict& keywords);

/// From a list with the keywords of each step.
[[nodiscard]] std::vector<JobStep> steps_from(nb::handle steps);

/// For each keyword of the table: its scope, whether it is a list of names, and what it does.
[[nodiscard]] nb::dict describe_options();

/// An OptionSpelling: "rate=", "overwrite=True", "phase='zero'", "band=(1, 40)".
[[nodiscard]] std::string spell_as_keyword(std::string_view name, std::string_view value);

}  // namespace firth::python
