// Taps and sections: designed, and read from files. They go back as the option table has them.
#include "firth/design.hpp"

#include <filesystem>
#include <optional>

#include "bindings.hpp"
#include "firth/response.hpp"
#include "firth/taps_file.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

template <class Function>
nb::object make_taps(const Function& function) {
  return object_of(step_keywords(Step{.taps = without_gil(function)}).front().value);
}

bool are_centred(const nb::dict& keywords) {
  const Taps taps = options_from(keywords).step.taps.value();
  for (std::size_t i = 0; i < taps.filters(); ++i) {
    if (!is_centred(taps.filter(i))) return false;
  }
  return true;
}

nb::object read_taps_file(const std::filesystem::path& name, const nb::dict& keywords) {
  const std::optional<double> scale = keyword<double>(keywords, "scale", "a number");
  const std::string encoding = options_from(keywords).job.raw.encoding;
  try {
    return make_taps([&] { return read_taps(name, scale, encoding).taps; });
  } catch (const FileError& error) {
    const auto spell = [](std::string_view option, std::string_view value) {
      return spell_as_keyword(option == "taps-scale" ? "scale" : option, value);
    };
    throw FileError(error.message(spell), error.cause());
  }
}

}  // namespace

void bind_design(nb::module_& module) {
  module.def("design", [](double rate, const nb::dict& keywords) {
    const JobStep step = options_from(keywords).step;
    return make_taps(
        [&] { return design(rate, with_anti_alias(rate, step.design, step.decimate)); });
  });
  module.def("sections", [](double rate, const nb::dict& keywords) {
    const Step step{.iir = design_sections(rate, options_from(keywords).step.design)};
    return object_of(step_keywords(step).front().value);
  });
  module.def("anti_alias", [](nb::handle factor) {
    const std::size_t count = cast_count("factor", factor);
    return make_taps([&] { return design(1, anti_alias(1, count)); });
  });
  module.def("are_centred", are_centred);
  module.def("read_taps", read_taps_file);
}

}  // namespace firth::python
