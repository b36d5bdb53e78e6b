// The parts of firth._core. Each has its stub in firth/_core.pyi, and its public face, with the
// defaults and docstrings, in the package beside that.
#pragma once

#include <nanobind/nanobind.h>

namespace firth::python {

namespace nb = nanobind;

void bind_chain(nb::module_& module);
void bind_design(nb::module_& module);
void bind_files(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_model(nb::module_& module);
void bind_opencl(nb::module_& module);
void bind_shared_device(nb::module_& module);

}  // namespace firth::python
