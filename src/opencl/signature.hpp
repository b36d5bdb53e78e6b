// A kernel's parameters, and whether arguments suit them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "firth/opencl/argument.hpp"
#include "opencl/api.hpp"

namespace firth::opencl {

/// `unknown` is for a driver that keeps no information on arguments.
enum class AddressSpace : std::uint8_t { unknown, value, global, constant, local };

struct Parameter {
  std::string name;
  std::string type;  ///< As the source spells it, such as "real2*".
  AddressSpace space = AddressSpace::unknown;

  /// What the type, or the type pointed to, is made of, and its size; `other` and 0 if not known.
  detail::Number number = detail::Number::other;
  std::size_t size = 0;
  bool is_struct = false;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
};

/// Drivers promise the parameters' names and types only for a program built from source.
[[nodiscard]] Signature read_signature(cl_kernel kernel);

/// Works out each parameter's number and size. Drivers do not see through a typedef, so it is
/// looked up in `source` and the -D `flags`; one that is defined in two ways stays unknown.
void resolve_types(Signature& signature, std::string_view source, std::string_view flags);

[[nodiscard]] bool accepts(const Parameter& parameter, const detail::Argument& argument) noexcept;

/// Such as "scale(global float* x, float factor)".
[[nodiscard]] std::string spell(const Signature& signature);

/// Such as "argument 2 of scale, `float factor`,".
[[nodiscard]] std::string spell_parameter(const Signature& signature, std::size_t index);

/// Such as "a buffer of float".
[[nodiscard]] std::string spell(const detail::Argument& argument);

}  // namespace firth::opencl
