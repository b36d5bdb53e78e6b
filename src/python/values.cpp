#include "values.hpp"

#include <fmt/core.h>

#include <variant>

#include "firth/error.hpp"

namespace firth::python {
namespace {

struct ObjectMaker {
  nb::object operator()(std::monostate /*null*/) const { return nb::none(); }
  nb::object operator()(const std::string& text) const { return message(text); }
  nb::object operator()(const auto& scalar) const { return nb::cast(scalar); }
  nb::object operator()(const PlainList& list) const { return list_of(list, object_of); }

  nb::object operator()(const PlainObject& fields) const {
    nb::dict dict;
    for (const PlainField& field : fields) dict[message(field.name)] = object_of(field.value);
    return dict;
  }
};

}  // namespace

void refuse_type(std::string_view name, std::string_view wanted, nb::handle value) {
  throw nb::type_error(
      fmt::format("{} must be {}, not {}", name, wanted, nb::repr(value).c_str()).c_str());
}

std::uint64_t cast_count(std::string_view name, nb::handle value) {
  // A cast alone would cut NumPy's 2.5 down to 2.
  if (PyIndex_Check(value.ptr()) == 0) refuse_type(name, "an integer", value);
  const auto count = cast_keyword<std::int64_t>(name, "an integer", value);
  if (count < 1) throw InvalidArgument(fmt::format("{} must be 1 or more, not {}", name, count));
  return static_cast<std::uint64_t>(count);
}

nb::object object_of(const PlainValue& value) {
  return std::visit(ObjectMaker(), value.content);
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
