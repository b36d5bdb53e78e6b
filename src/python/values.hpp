// Options come from Python as a dict of keywords, and results go back as dicts of plain values.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "firth/fir.hpp"

namespace firth::python {

namespace nb = nanobind;

/// Throws a TypeError such as "lowpass must be a number, not 'x'".
[[noreturn]] void refuse_type(const char* name, const char* wanted, nb::handle value);

/// Nothing if the keyword is absent or None. `wanted` describes a T, for the error.
template <class T>
[[nodiscard]] std::optional<T> keyword(const nb::dict& options, const char* name,
                                       const char* wanted) {
  const nb::object value = options.get(name, nb::none());
  if (value.is_none()) return std::nullopt;
  T result;
  if (!nb::try_cast(value, result)) refuse_type(name, wanted, value);
  return result;
}

[[nodiscard]] bool flag(const nb::dict& options, const char* name);
[[nodiscard]] std::optional<double> number(const nb::dict& options, const char* name);

/// A whole number from 1 up.
[[nodiscard]] std::optional<std::size_t> positive(const nb::dict& options, const char* name);

/// Which of `names` the keyword is.
[[nodiscard]] std::optional<std::size_t> choice_index(
    const nb::dict& options, const char* name, std::initializer_list<std::string_view> names);

/// The same, for `names` in the order of an enumeration.
template <class Enum>
[[nodiscard]] std::optional<Enum> choice(const nb::dict& options, const char* name,
                                         std::initializer_list<std::string_view> names) {
  const std::optional<std::size_t> index = choice_index(options, name, names);
  return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
}

/// From `device` and `threads`.
[[nodiscard]] Placement placement_option(const nb::dict& options);
[[nodiscard]] Precision precision_option(const nb::dict& options);
[[nodiscard]] std::optional<Pad> pad_option(const nb::dict& options);

/// "minimum" is Phase::causal; its taps are the caller's business.
[[nodiscard]] std::optional<Phase> phase_option(const nb::dict& options);
[[nodiscard]] bool wants_minimum_phase(const nb::dict& options);

/// A message may quote a file's name, which need not be UTF-8.
[[nodiscard]] nb::str message(std::string_view text);
[[nodiscard]] nb::list messages(std::span<const std::string> texts);

/// `convert` of each item.
template <class Items, class Convert>
[[nodiscard]] nb::list list_of(const Items& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

}  // namespace firth::python
