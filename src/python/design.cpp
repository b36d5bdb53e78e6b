// Taps: designed, converted and read from files.
#include "firth/design.hpp"

#include <filesystem>
#include <vector>

#include "arrays.hpp"
#include "bindings.hpp"
#include "firth/taps_file.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

// A list, or one number for a list of one.
std::vector<double> numbers(const nb::dict& options, const char* name) {
  const nb::object value = options.get(name, nb::none());
  std::vector<double> list;
  if (value.is_none() || nb::try_cast(value, list)) return list;
  return {keyword<double>(options, name, "a number or a list of them").value_or(0)};
}

std::optional<Band> band(const nb::dict& options, const char* name) {
  constexpr const char* wanted = "two frequencies, as in (1, 40)";
  const auto edges = keyword<std::vector<double>>(options, name, wanted);
  if (!edges) return std::nullopt;
  if (edges->size() != 2) refuse_type(name, wanted, options[name]);
  return Band{edges->front(), edges->back()};
}

template <class Function>
nb::object make_taps(const Function& function) {
  return array_of(without_gil(function));
}

}  // namespace

DesignOptions design_options(const nb::dict& options) {
  return {.band = band(options, "band"),
          .highpass = number(options, "highpass"),
          .lowpass = number(options, "lowpass"),
          .bandstop = band(options, "bandstop"),
          .notch = numbers(options, "notch"),
          .method = choice<DesignMethod>(options, "method", {"mne", "eeglab", "butter", "catgt"})
                        .value_or(DesignMethod::mne),
          .transition = numbers(options, "transition"),
          .length = positive(options, "length"),
          .window = choice<Window>(options, "window", {"hamming", "hann", "blackman"}),
          .order = positive(options, "order"),
          .minimum_phase = wants_minimum_phase(options)};
}

void bind_design(nb::module_& module) {
  module.def("design", [](double rate, const nb::dict& options) {
    const DesignOptions wanted = design_options(options);
    return make_taps([&] { return design(rate, wanted); });
  });
  module.def("anti_alias", [](const nb::dict& options) {
    const std::size_t factor = positive(options, "factor").value_or(1);
    return make_taps([&] { return design(1, anti_alias(1, factor)); });
  });
  module.def("aliasing_warning",
             [](const TapsArray& taps, std::size_t factor, const nb::dict& options) {
               const std::optional<double> rate = number(options, "rate");
               return without_gil([&] { return aliasing_warning(taps_of(taps), factor, rate); });
             });
  module.def("minimum_phase", [](const TapsArray& taps) {
    return make_taps([&] { return minimum_phase(taps_of(taps)); });
  });
  module.def("read_taps", [](const std::filesystem::path& name, const nb::dict& options) {
    const std::optional<double> scale = number(options, "scale");
    const std::string encoding = keyword<std::string>(options, "encoding", "a string").value_or("");
    return make_taps([&] { return read_taps(name, scale, encoding).taps; });
  });
}

}  // namespace firth::python
