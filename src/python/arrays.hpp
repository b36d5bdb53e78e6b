// NumPy arrays as views. The package hands over only arrays that need no conversion.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "firth/view.hpp"

namespace firth::python {

namespace nb = nanobind;

/// Channels × frames, of any type and strides, so that nanobind never makes a copy.
using InputArray = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::ndim<2>, nb::device::cpu>;

[[nodiscard]] ConstView view_of(const InputArray& array);
[[nodiscard]] View view_of(const OutputArray& array);

}  // namespace firth::python
