#include "values.hpp"

#include <algorithm>
#include <cstdint>

#include "firth/error.hpp"

namespace firth::python {
namespace {

std::string must_be(const char* name, const std::string& wanted, nb::handle value) {
  return std::string(name) + " must be " + wanted + ", not " + nb::repr(value).c_str();
}

std::optional<std::size_t> phase_index(const nb::dict& options) {
  return choice_index(options, "phase", {"causal", "zero", "minimum"});
}

}  // namespace

void refuse_type(const char* name, const char* wanted, nb::handle value) {
  throw nb::type_error(must_be(name, wanted, value).c_str());
}

bool flag(const nb::dict& options, const char* name) {
  return keyword<bool>(options, name, "True or False").value_or(false);
}

std::optional<double> number(const nb::dict& options, const char* name) {
  return keyword<double>(options, name, "a number");
}

std::optional<std::size_t> positive(const nb::dict& options, const char* name) {
  const nb::object given = options.get(name, nb::none());
  if (given.is_none()) return std::nullopt;
  // A cast alone would cut NumPy's 2.5 down to 2.
  std::int64_t value = 0;
  if (PyIndex_Check(given.ptr()) == 0 || !nb::try_cast(given, value)) {
    refuse_type(name, "an integer", given);
  }
  if (value < 1) throw InvalidArgument(must_be(name, "1 or more", given));
  return static_cast<std::size_t>(value);
}

std::optional<std::size_t> choice_index(const nb::dict& options, const char* name,
                                        std::initializer_list<std::string_view> names) {
  const auto given = keyword<std::string>(options, name, "a string");
  if (!given) return std::nullopt;
  const auto* const found = std::find(names.begin(), names.end(), *given);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());

  std::string listed;
  for (const std::string_view& each : names) {
    if (!listed.empty()) listed += &each + 1 == names.end() ? " or " : ", ";
    listed.append("'").append(each).append("'");
  }
  throw InvalidArgument(must_be(name, listed, options[name]));
}

Placement placement_option(const nb::dict& options) {
  return {.device = keyword<std::string>(options, "device", "a string").value_or(""),
          .threads = positive(options, "threads").value_or(0)};
}

Precision precision_option(const nb::dict& options) {
  return choice<Precision>(options, "precision", {"auto", "float32", "float64"})
      .value_or(Precision::automatic);
}

std::optional<Pad> pad_option(const nb::dict& options) {
  return choice<Pad>(options, "pad", {"reflect", "edge", "zero"});
}

std::optional<Phase> phase_option(const nb::dict& options) {
  const std::optional<std::size_t> index = phase_index(options);
  if (!index) return std::nullopt;
  return *index == 1 ? Phase::zero : Phase::causal;
}

bool wants_minimum_phase(const nb::dict& options) {
  return phase_index(options) == std::size_t{2};
}

nb::str message(std::string_view text) {
  PyObject* const decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::list messages(std::span<const std::string> texts) {
  return list_of(texts, message);
}

}  // namespace firth::python
