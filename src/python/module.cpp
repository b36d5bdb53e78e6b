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

// firth._errors chooses the class. Only a device's message may have several lines.
void raise_as(std::string_view kind, const Error& error) {
  std::string text = error.message(spell_as_keyword);
  if (dynamic_cast<const DeviceError*>(&error) == nullptr) text = printable_line(text);
  const JobOption* const option = find_job_option(error.option());
  const nb::object raised =
      nb::module_::import_("firth._errors")
          .attr("from_library")(kind, message(text), static_cast<int>(error.cause()),
                                option == nullptr ? nb::none() : nb::cast(option->keyword));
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
