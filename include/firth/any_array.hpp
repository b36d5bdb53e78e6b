// Arrays that may hold integers, as the inputs, outputs and labels of models do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "firth/array.hpp"

namespace firth {

/// What the values of a tensor, or of a model's input or output, are. All but float32 come and go
/// in IntegerArrays. A truth value is 1 or 0, and a string is its position in a list.
enum class ElementType : std::uint8_t {
  float32,
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  string,
};

/// NumPy's name for the type, such as "int64", "bool" or "str".
[[nodiscard]] constexpr const char* element_type_name(ElementType type) noexcept {
  constexpr std::array names = {"float32", "bool",  "int8",   "uint8", "int16",
                                "uint16",  "int32", "uint32", "int64", "str"};
  return names[static_cast<std::size_t>(type)];
}

struct IntegerArrayView {
  Shape shape;
  std::span<const std::int64_t> values;
};

struct IntegerArray {
  Shape shape;
  std::vector<std::int64_t> values;

  // NOLINTNEXTLINE(google-explicit-constructor): as a vector converts to a span.
  operator IntegerArrayView() const { return {shape, values}; }
};

using AnyArrayView = std::variant<ArrayView, IntegerArrayView>;
using AnyArray = std::variant<Array, IntegerArray>;

[[nodiscard]] inline AnyArrayView view_of(const AnyArray& array) {
  return std::visit([](const auto& each) { return AnyArrayView(each); }, array);
}

[[nodiscard]] inline const Shape& shape_of(const AnyArrayView& array) {
  return std::visit([](const auto& each) -> const Shape& { return each.shape; }, array);
}

/// An array that is read a few samples at a time, and so may be larger than memory.
struct ArraySource {
  Shape shape;
  bool holds_integers = false;

  /// The array of these positions along the first axis, in this order.
  std::function<AnyArray(std::span<const std::size_t> samples)> read;
};

}  // namespace firth
