#pragma once

#include <cstdint>

#include "firth/view.hpp"

namespace firth {

/// Calls `function(T{})`, where T is the C++ type of `type`.
template <class Function>
decltype(auto) with_sample_type(SampleType type, Function&& function) {
  if (type == SampleType::int16) return function(std::int16_t{});
  if (type == SampleType::uint16) return function(std::uint16_t{});
  if (type == SampleType::int32) return function(std::int32_t{});
  if (type == SampleType::float32) return function(float{});
  return function(double{});
}

/// The same for a `type` that is float32 or float64.
template <class Function>
decltype(auto) with_real_type(SampleType type, Function&& function) {
  if (type == SampleType::float32) return function(float{});
  return function(double{});
}

}  // namespace firth
