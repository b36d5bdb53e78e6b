// Options come from Python as a dict of keywords, and results go back as dicts of plain values.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "firth/plain_value.hpp"

namespace firth::python {

namespace nb = nanobind;

/// Throws a TypeError such as "lowpass must be a number, not 'x'".
[[noreturn]] void refuse_type(std::string_view name, std::string_view wanted, nb::handle value);

/// The value of the keyword `name`. `wanted` describes a T, for the error.
template <class T>
[[nodiscard]] T cast_keyword(std::string_view name, std::string_view wanted, nb::handle value) {
  T result{};
  if (!nb::try_cast(value, result)) refuse_type(name, wanted, value);
  return result;
}

/// The same for a whole number from 1 up.
[[nodiscard]] std::uint64_t cast_count(std::string_view name, nb::handle value);

/// A keyword that is not in the option table. Nothing if it is absent or None.
template <class T>
[[nodiscard]] std::optional<T> keyword(const nb::dict& options, const char* name,
                                       std::string_view wanted) {
  const nb::object value = options.get(name, nb::none());
  if (value.is_none()) return std::nullopt;
  return cast_keyword<T>(name, wanted, value);
}

[[nodiscard]] nb::object object_of(const PlainValue& value);

/// A message may quote a file's name, which need not be UTF-8.
[[nodiscard]] nb::str message(std::string_view text);
[[nodiscard]] nb::list messages(std::span<const std::string> texts);

/// A Chain or a Model, which hands over each warning about its work once.
template <class Base>
struct WithWarnings : Base {
  using Base::Base;
  explicit WithWarnings(Base&& base) : Base(std::move(base)) {}

  std::size_t first_warnings = this->warnings().size();  ///< Those that it had when it was made.
  std::size_t told = first_warnings;

  nb::list new_warnings() {
    return messages(this->warnings().subspan(std::exchange(told, this->warnings().size())));
  }
};

/// `convert` of each item.
template <class Items, class Convert>
[[nodiscard]] nb::list list_of(const Items& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

}  // namespace firth::python
