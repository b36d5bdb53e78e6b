// The option table as Python's keywords.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "firth/job_options.hpp"

namespace firth::python {

namespace nb = nanobind;

/// From those of `keywords` that are in the table and not None. Throws TypeError or
/// InvalidArgument for a value that does not suit its option.
[[nodiscard]] OptionValues options_from(const nb::dict& keywords);

/// For each keyword of the table, a line that says what it does.
[[nodiscard]] nb::dict keyword_help();

/// An OptionSpelling: "rate=", "overwrite=True", "phase='zero'", "band=(1, 40)".
[[nodiscard]] std::string spell_as_keyword(std::string_view name, std::string_view value);

}  // namespace firth::python
