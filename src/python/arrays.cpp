#include "arrays.hpp"

#include <cstdint>

namespace firth::python {
namespace {

SampleType sample_type(nb::dlpack::dtype type) {
  if (type == nb::dtype<std::int16_t>()) return SampleType::int16;
  if (type == nb::dtype<std::uint16_t>()) return SampleType::uint16;
  if (type == nb::dtype<std::int32_t>()) return SampleType::int32;
  if (type == nb::dtype<float>()) return SampleType::float32;
  if (type == nb::dtype<double>()) return SampleType::float64;
  throw nb::type_error("samples must be int16, uint16, int32, float32 or float64");
}

template <class Void, class Array>
BasicView<Void> basic_view(const Array& array) {
  const SampleType type = sample_type(array.dtype());
  // NumPy leaves the stride of a lone row or column arbitrary, and the engine reads the layout off
  // the strides.
  if (array.shape(0) == 1 && array.stride(1) == 1) {
    return dense_view<Void>(array.data(), type, 1, array.shape(1), Layout::planar);
  }
  return {array.data(), type, array.shape(0), array.shape(1), array.stride(0), array.stride(1)};
}

}  // namespace

ConstView view_of(const InputArray& array) {
  return basic_view<const void>(array);
}

View view_of(const OutputArray& array) {
  return basic_view<void>(array);
}

}  // namespace firth::python
