#include <exception>

#include "bindings.hpp"
#include "firth/error.hpp"
#include "firth/opencl/error.hpp"
#include "firth/version.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

// firth._errors chooses the class, and words the message for Python.
void raise_as(const char* kind, const Error& error) {
  const nb::object raised =
      nb::module_::import_("firth._errors").attr("from_library")(kind, message(error.what()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

// Any other exception goes on to nanobind's own rules.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidArgument& error) {
    raise_as("argument", error);
  } catch (const FileError& error) {
    raise_as("file", error);
  } catch (const OutOfMemory& error) {
    raise_as("memory", error);
  } catch (const BuildError& error) {
    raise_as("build", error);
  } catch (const DeviceError& error) {
    raise_as("device", error);
  } catch (const Error& error) {
    raise_as("other", error);
  }
}

void bind_all(nb::module_& module) {
  // An object that a daemon thread still holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("VERSION") = version();
  bind_design(module);
  bind_files(module);
  bind_fir(module);
  bind_opencl(module);
#ifdef FIRTH_WITH_ML
  bind_model(module);
#endif
}

}  // namespace
}  // namespace firth::python

// NOLINTNEXTLINE: the macro's own code.
NB_MODULE(_core, module) {
  firth::python::bind_all(module);
}
