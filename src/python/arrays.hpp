// NumPy arrays as views and taps. The package hands over only arrays that need no conversion.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "firth/taps.hpp"
#include "firth/view.hpp"

namespace firth::python {

namespace nb = nanobind;

/// Channels × frames, with any strides. Bind them with noconvert(), or a copy could be written to.
using InputArray = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::ndim<2>, nb::device::cpu>;

/// A filter in each row.
using TapsArray = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

[[nodiscard]] ConstView view_of(const InputArray& array);
[[nodiscard]] View view_of(const OutputArray& array);
[[nodiscard]] Taps taps_of(const TapsArray& array);

/// A new array of one dimension for shared taps, and else of two.
[[nodiscard]] nb::object array_of(const Taps& taps);

}  // namespace firth::python
