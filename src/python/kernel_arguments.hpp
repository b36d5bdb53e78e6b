// Python's objects as the arguments of a user's kernel.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "firth/opencl/kernel.hpp"
#include "firth/opencl/signature.hpp"

namespace firth::python {

namespace nb = nanobind;

/// From a count, from up to three of them, or from None.
[[nodiscard]] Range range_of(nb::handle sizes);

/// An argument of this NumPy dtype, which has no data yet.
[[nodiscard]] detail::Argument argument_of_dtype(detail::Argument::Kind kind, nb::handle dtype);

/// Where the bytes of a value lie during a call. They are few, unless it is a struct.
struct ValueBytes {
  std::array<std::byte, 16 * sizeof(double)> numbers;
  nb::bytes structure;
};

/// Reads the arguments of one kernel. The GIL must be held.
class ArgumentReader {
 public:
  explicit ArgumentReader(detail::Signature signature);

  [[nodiscard]] const detail::Signature& signature() const noexcept { return signature_; }

  /// For a number, a tuple of them, a NumPy scalar or a Local. A number takes its parameter's type,
  /// and is an InvalidArgument if that cannot hold it.
  [[nodiscard]] std::optional<detail::Argument> value(std::size_t index, nb::handle given,
                                                      ValueBytes& bytes) const;

  /// For a DeviceArray of `home` that is in C order and starts where its buffer does.
  [[nodiscard]] std::optional<detail::Argument> buffer(std::size_t index, nb::handle given,
                                                       nb::handle home) const;

 private:
  [[nodiscard]] bool is_real(nb::handle given) const;
  [[nodiscard]] detail::Argument number(std::size_t index, nb::handle given,
                                        ValueBytes& bytes) const;
  [[nodiscard]] detail::Argument vector(std::size_t index, const nb::tuple& given,
                                        ValueBytes& bytes) const;
  [[noreturn]] void refuse(std::size_t index, nb::handle given) const;

  // A parameter is nearly always given the same dtype, which then need not be asked again.
  struct LatestType {
    nb::object dtype;
    detail::Argument argument{};
  };

  detail::Signature signature_;
  mutable std::vector<LatestType> latest_;
  nb::module_ numpy_ = nb::module_::import_("numpy");
  nb::object numpy_scalar_ = numpy_.attr("generic");
  nb::object numpy_integer_ = numpy_.attr("integer");
  nb::object numpy_floating_ = numpy_.attr("floating");
  nb::object local_ = nb::module_::import_("firth").attr("Local");
  nb::object device_array_ = nb::module_::import_("firth").attr("DeviceArray");
};

}  // namespace firth::python
