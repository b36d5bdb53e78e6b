// Taps: designed, converted and read from files.
#include "firth/design.hpp"

#include <filesystem>
#include <optional>

#include "arrays.hpp"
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
  return array_of(without_gil(function));
}

bool are_centred(const TapsArray& array) {
  const Taps taps = taps_of(array);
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
    const OptionValues values = options_from(keywords);
    return make_taps([&] {
      return design(rate, with_anti_alias(rate, values.step.design, values.step.decimate));
    });
  });
  module.def("anti_alias", [](nb::handle factor) {
    const std::size_t count = cast_count("factor", factor);
    return make_taps([&] { return design(1, anti_alias(1, count)); });
  });
  module.def("aliasing_warning", [](const TapsArray& taps, const nb::dict& keywords) {
    const OptionValues values = options_from(keywords);
    return without_gil(
        [&] { return aliasing_warning(taps_of(taps), values.step.decimate, values.job.raw.rate); });
  });
  module.def("are_centred", are_centred);
  module.def("minimum_phase", [](const TapsArray& taps) {
    return make_taps([&] { return minimum_phase(taps_of(taps)); });
  });
  module.def("read_taps", read_taps_file);
}

}  // namespace firth::python
