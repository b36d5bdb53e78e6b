#include "kernel_arguments.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "firth/error.hpp"
#include "shared_device.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

using detail::Argument;
using detail::Number;

// A name that is interned once is looked up several times as fast as one that is spelt each time.
nb::handle interned(const char* name) {
  return PyUnicode_InternFromString(name);
}

bool has_type(nb::handle given, nb::handle type) {
  return PyObject_TypeCheck(given.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

std::size_t count_of(nb::handle given) {
  const Py_ssize_t count = PyNumber_AsSsize_t(given.ptr(), PyExc_OverflowError);
  if (count >= 0) return static_cast<std::size_t>(count);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  throw InvalidArgument(fmt::format("a size cannot be negative, as {} is", count));
}

// A float may be rounded to the nearest T that is a float too. Any other number must not change.
template <class T>
std::optional<T> converted(nb::handle given) {
  const bool is_whole = PyIndex_Check(given.ptr()) != 0;
  const nb::object number = is_whole ? nb::object(nb::int_(given)) : nb::float_(given);
  T result{};
  if constexpr (std::is_integral_v<T>) {
    if (!is_whole && std::fmod(nb::cast<double>(number), 1) != 0) return std::nullopt;
    if (!nb::try_cast(nb::int_(number), result)) return std::nullopt;
  } else {
    double wide = 0;
    if (!nb::try_cast(number, wide)) return std::nullopt;
    if (std::isfinite(wide) && std::abs(wide) > std::numeric_limits<T>::max()) return std::nullopt;
    result = static_cast<T>(wide);
    if (is_whole && !nb::float_(static_cast<double>(result)).equal(number)) return std::nullopt;
  }
  return result;
}

template <class T>
bool store_as(nb::handle given, std::byte* to) {
  const std::optional<T> value = converted<T>(given);
  if (value) std::memcpy(to, &*value, sizeof(T));
  return value.has_value();
}

struct NumberStore {
  std::size_t size;
  bool (*store)(nb::handle given, std::byte* to);
};

template <class... T>
constexpr std::array<NumberStore, sizeof...(T)> stores_of{NumberStore{sizeof(T), store_as<T>}...};

const NumberStore& store_for(Number type) {
  // In the order of Number.
  return stores_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                   std::uint16_t, std::uint32_t, std::uint64_t, float, double>
      .at(static_cast<std::size_t>(type));
}

bool is_known_value(const detail::Parameter& parameter) {
  return parameter.space == detail::AddressSpace::value && parameter.number != Number::other;
}

bool is_in_c_order(const nb::tuple& shape, const nb::tuple& steps) {
  std::int64_t wanted = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto length = nb::cast<std::int64_t>(shape[axis]);
    if (length != 1 && nb::cast<std::int64_t>(steps[axis]) != wanted) return false;
    wanted *= length;
  }
  return true;
}

}  // namespace

Range range_of(nb::handle sizes) {
  if (sizes.is_none()) return {};
  if (PyLong_Check(sizes.ptr()) || PySequence_Check(sizes.ptr()) == 0) return count_of(sizes);
  const nb::tuple each(sizes);
  switch (each.size()) {
    case 0:
      return {};
    case 1:
      return count_of(each[0]);
    case 2:
      return {count_of(each[0]), count_of(each[1])};
    case 3:
      return {count_of(each[0]), count_of(each[1]), count_of(each[2])};
    default:
      throw InvalidArgument("a call starts with its number of work-items, in up to 3 dimensions");
  }
}

Argument argument_of_dtype(Argument::Kind kind, nb::handle dtype) {
  static const nb::handle kind_name = interned("kind");
  static const nb::handle size_name = interned("itemsize");
  const char letter = *nb::str(dtype.attr(kind_name)).c_str();
  const auto size = nb::cast<std::size_t>(dtype.attr(size_name));
  if (size == 0) throw InvalidArgument("a kernel takes no type of 0 bytes");
  Number number = Number::other;
  if (letter == 'i' || letter == 'u' || letter == 'b') {
    const Number narrowest = letter == 'i' ? Number::i8 : Number::u8;
    number = static_cast<Number>(static_cast<int>(narrowest) + std::countr_zero(size));
  }
  // In memory, a complex number is two floats, and a half is for a `half*` or a `ushort*`.
  const bool is_in_memory = kind != Argument::Kind::value;
  if (letter == 'f' || (letter == 'c' && is_in_memory)) {
    const std::size_t part = letter == 'c' ? size / 2 : size;
    if (part == sizeof(std::uint16_t) && is_in_memory) number = Number::u16;
    if (part == sizeof(float)) number = Number::f32;
    if (part == sizeof(double)) number = Number::f64;
  }
  return {kind, number, size, 1, nullptr};
}

ArgumentReader::ArgumentReader(detail::Signature signature)
    : signature_(std::move(signature)), latest_(signature_.parameters.size()) {}

bool ArgumentReader::is_real(nb::handle given) const {
  return PyLong_Check(given.ptr()) || PyFloat_Check(given.ptr()) ||
         has_type(given, numpy_floating_) || has_type(given, numpy_integer_);
}

void ArgumentReader::refuse(std::size_t index, nb::handle given) const {
  throw InvalidArgument(fmt::format("{} cannot hold {}", detail::spell_parameter(signature_, index),
                                    nb::repr(given).c_str()));
}

std::optional<Argument> ArgumentReader::value(std::size_t index, nb::handle given,
                                              ValueBytes& bytes) const {
  if (PyLong_CheckExact(given.ptr()) || PyFloat_CheckExact(given.ptr())) {
    return number(index, given, bytes);
  }
  const bool is_numpy = has_type(given, numpy_scalar_);
  if (is_real(given) && (!is_numpy || is_known_value(signature_.parameters[index]))) {
    return number(index, given, bytes);
  }
  if (is_numpy) {
    Argument argument = argument_of_dtype(Argument::Kind::value, given.attr("dtype"));
    bytes.structure = nb::cast<nb::bytes>(given.attr("tobytes")());
    argument.data = bytes.structure.data();
    return argument;
  }
  if (nb::isinstance<nb::tuple>(given)) return vector(index, nb::borrow<nb::tuple>(given), bytes);
  if (!has_type(given, local_)) return std::nullopt;
  Argument argument =
      argument_of_dtype(Argument::Kind::local, numpy_.attr("dtype")(given.attr("dtype")));
  argument.count = count_of(given.attr("count"));
  return argument;
}

// For a parameter of unknown type, an int is OpenCL's int, and a float its float.
Argument ArgumentReader::number(std::size_t index, nb::handle given, ValueBytes& bytes) const {
  const detail::Parameter& parameter = signature_.parameters[index];
  const Number usual = PyFloat_Check(given.ptr()) ? Number::f32 : Number::i32;
  const Number type = is_known_value(parameter) ? parameter.number : usual;
  const NumberStore& store = store_for(type);
  if (!store.store(given, bytes.numbers.data())) refuse(index, given);
  return {Argument::Kind::value, type, store.size, 1, bytes.numbers.data()};
}

Argument ArgumentReader::vector(std::size_t index, const nb::tuple& given,
                                ValueBytes& bytes) const {
  const detail::Parameter& parameter = signature_.parameters[index];
  if (!is_known_value(parameter)) refuse(index, given);
  const NumberStore& store = store_for(parameter.number);
  // A vector of three takes the room of four.
  const std::size_t lanes = parameter.type.ends_with('3') ? 3 : parameter.size / store.size;
  if (given.size() != lanes || lanes * store.size > parameter.size) refuse(index, given);
  for (std::size_t i = 0; i < lanes; ++i) {
    if (!is_real(given[i]) || !store.store(given[i], &bytes.numbers.at(i * store.size))) {
      refuse(index, given);
    }
  }
  return {Argument::Kind::value, parameter.number, parameter.size, 1, bytes.numbers.data()};
}

std::optional<Argument> ArgumentReader::buffer(std::size_t index, nb::handle given,
                                               nb::handle home) const {
  static const std::array names{interned("_home"),  interned("_offset"), interned("_shape"),
                                interned("_steps"), interned("_dtype"),  interned("_memory")};
  const auto& [its_home, offset, shape, steps, dtype, memory] = names;
  if (!has_type(given, device_array_) || !given.attr(its_home).is(home) ||
      nb::cast<std::int64_t>(given.attr(offset)) != 0 ||
      !is_in_c_order(nb::cast<nb::tuple>(given.attr(shape)),
                     nb::cast<nb::tuple>(given.attr(steps)))) {
    return std::nullopt;
  }
  if (const nb::object type = given.attr(dtype); !type.is(latest_[index].dtype)) {
    latest_[index] = {type, argument_of_dtype(Argument::Kind::buffer, type)};
  }
  Argument argument = latest_[index].argument;
  argument.data = &nb::cast<const DeviceMemory&>(given.attr(memory)).buffer.memory();
  return argument;
}

}  // namespace firth::python
