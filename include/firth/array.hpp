// Arrays of float32 in host memory, with any number of axes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace firth {

/// The length of each axis. Values are stored with the last axis varying fastest, as in C and
/// NumPy.
using Shape = std::vector<std::size_t>;

/// An array that someone else owns.
struct ArrayView {
  Shape shape;
  std::span<const float> values;
};

struct Array {
  Shape shape;
  std::vector<float> values;

  // NOLINTNEXTLINE(google-explicit-constructor): as a vector converts to a span.
  operator ArrayView() const { return {shape, values}; }
};

}  // namespace firth
