// Making PlainValues of C++ values.
#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "firth/plain_value.hpp"

namespace firth::pipeline {

template <class T>
[[nodiscard]] PlainValue plain(const T& value);

template <class T>
[[nodiscard]] PlainValue plain(const std::optional<T>& value) {
  return value ? plain(*value) : PlainValue{};
}

/// A list of what `convert` makes of each item.
template <class Items, class Convert>
[[nodiscard]] PlainValue plain_list(const Items& items, const Convert& convert) {
  PlainList list;
  for (const auto& item : items) list.push_back(std::invoke(convert, item));
  return {std::move(list)};
}

/// `value` is a number, a bool, text, a path, or a range of those.
template <class T>
PlainValue plain(const T& value) {
  if constexpr (std::same_as<T, bool> || std::same_as<T, double> ||
                std::same_as<T, std::filesystem::path>) {
    return {value};
  } else if constexpr (std::unsigned_integral<T>) {
    return {std::uint64_t{value}};
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    return {std::string(value)};
  } else {
    return plain_list(value, [](const auto& item) { return plain(item); });
  }
}

/// Builds an object field by field, without copying the values.
class ObjectMaker {
 public:
  template <class T>
  ObjectMaker& add(std::string_view name, T&& value) {
    if constexpr (std::same_as<T, PlainValue>) {
      fields_.push_back({name, std::forward<T>(value)});
    } else {
      fields_.push_back({name, plain(value)});
    }
    return *this;
  }

  [[nodiscard]] PlainValue done() { return {std::move(fields_)}; }

 private:
  PlainObject fields_;
};

}  // namespace firth::pipeline
