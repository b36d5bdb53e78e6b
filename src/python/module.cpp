#include <exception>

#include "bindings.hpp"
#include "firth/error.hpp"
#include "firth/job_options.hpp"
#include "firth/opencl/error.hpp"
#include "firth/version.hpp"
#include "firth/words.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

template <class Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

nb::object class_of(const Error& error) {
  if (is_a<InvalidArgument>(error)) return nb::borrow(PyExc_ValueError);
  if (is_a<FileError>(error)) return nb::borrow(PyExc_OSError);
  if (is_a<OutOfMemory>(error)) return nb::borrow(PyExc_MemoryError);
  if (!is_a<DeviceError>(error)) return nb::borrow(PyExc_RuntimeError);
  return nb::module_::import_("firth._errors")
      .attr(is_a<BuildError>(error) ? "BuildError" : "DeviceError");
}

// Any other exception goes on to nanobind's own rules.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // Only a device's message may have several lines.
    const std::string whole = error.message(spell_as_keyword);
    const nb::str text = message(is_a<DeviceError>(error) ? whole : printable_line(whole));
    // Given a number, OSError makes the subclass that goes with it.
    const int number = is_a<FileError>(error) ? static_cast<int>(error.cause()) : 0;
    const nb::object raised = number == 0 ? class_of(error)(text) : class_of(error)(number, text);
    const JobOption* const option = find_job_option(error.option());
    raised.attr("option") = option == nullptr ? nb::none() : nb::cast(option->keyword);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void bind_all(nb::module_& module) {
  // An object that a daemon thread still holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  wait_for_threads_at_exit();
  module.attr("VERSION") = version();
  module.attr("OPTIONS") = describe_options();
  module.def("printable_line", [](const nb::str& text) {
    const auto bytes = nb::cast<nb::bytes>(text.attr("encode")("utf-8", "backslashreplace"));
    return printable_line({bytes.c_str(), bytes.size()});
  });
  bind_chain(module);
  bind_design(module);
  bind_files(module);
  bind_kernels(module);
  bind_opencl(module);
  bind_shared_device(module);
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
