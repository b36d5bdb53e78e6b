#include "ml/tensor/shape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::ml {

std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::size_t checked_size(const Shape& shape) {
  if (shape.size() > max_rank) {
    throw InvalidArgument(
        fmt::format("a tensor has at most {} axes, and this one {}", max_rank, shape.size()));
  }
  // The limit holds for an empty tensor too, since products of its other lengths are computed.
  std::size_t room = max_values;
  for (const std::size_t length : shape) room /= std::max<std::size_t>(length, 1);
  if (room == 0) {
    throw InvalidArgument(fmt::format("a tensor of shape {} is over the limit of {} values",
                                      shape_text(shape), with_commas(max_values)));
  }
  return product_of(shape);
}

void check_values(const Shape& shape, std::size_t count) {
  std::size_t left = count;
  bool fits = true;
  for (const std::size_t length : shape) {
    if (length == 0 && count == 0) return;
    fits = fits && length != 0 && left % length == 0;
    if (fits) left /= length;
  }
  if (fits && left == 1) return;
  throw InvalidArgument(fmt::format("{} values do not make an array of shape {}",
                                    with_commas(count), shape_text(shape)));
}

std::int64_t wrapped(std::int64_t value, ElementType type) noexcept {
  switch (type) {
      // clang-format off
    case ElementType::boolean: return value == 0 ? 0 : 1;
    case ElementType::int8:    return static_cast<std::int8_t>(value);
    case ElementType::uint8:   return static_cast<std::uint8_t>(value);
    case ElementType::int16:   return static_cast<std::int16_t>(value);
    case ElementType::uint16:  return static_cast<std::uint16_t>(value);
    case ElementType::int32:   return static_cast<std::int32_t>(value);
    case ElementType::uint32:  return static_cast<std::uint32_t>(value);
    default:                   return value;
      // clang-format on
  }
}

void check_range(std::span<const std::int64_t> values, ElementType type) {
  for (const std::int64_t value : values) {
    if (wrapped(value, type) == value) continue;
    throw InvalidArgument(fmt::format("{} is not a value of {}", value, element_type_name(type)));
  }
}

std::size_t product_of(std::span<const std::size_t> lengths) noexcept {
  std::size_t product = 1;
  for (const std::size_t length : lengths) product *= length;
  return product;
}

std::size_t axis_of(std::int64_t axis, std::size_t rank) {
  const auto axes = static_cast<std::int64_t>(rank);
  if (axis < -axes || axis >= axes) {
    throw InvalidArgument(fmt::format("there is no axis {} among {}", axis, rank));
  }
  return static_cast<std::size_t>(axis < 0 ? axis + axes : axis);
}

std::vector<bool> axis_set(const std::vector<int>& axes, std::size_t rank) {
  std::vector<bool> named(rank);
  for (const int axis : axes) {
    const std::size_t index = axis_of(axis, rank);
    if (named[index]) throw InvalidArgument(fmt::format("axis {} is named twice", index));
    named[index] = true;
  }
  return named;
}

std::vector<int> axes_from(std::size_t first, std::size_t rank) {
  std::vector<int> axes;
  for (std::size_t axis = first; axis < rank; ++axis) axes.push_back(static_cast<int>(axis));
  return axes;
}

Shape with_length(Shape shape, std::size_t axis, std::size_t length) {
  shape[axis] = length;
  return shape;
}

Shape broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    std::size_t& length = result[result.size() - shorter.size() + i];
    if (length == 1) length = shorter[i];
    if (length != shorter[i] && shorter[i] != 1) {
      throw InvalidArgument(
          fmt::format("the shapes {} and {} do not broadcast", shape_text(a), shape_text(b)));
    }
  }
  return result;
}

AxisSplit split_at(const Shape& shape, std::size_t first, std::size_t last) noexcept {
  const std::span<const std::size_t> all(shape);
  return {product_of(all.first(first)), product_of(all.subspan(first, last - first)),
          product_of(all.subspan(last))};
}

}  // namespace firth::ml
