// A kernel's parameters, for bindings whose arguments are known only at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "firth/opencl/argument.hpp"

namespace firth::detail {

/// `unknown` is for a driver that keeps no information on arguments.
enum class AddressSpace : std::uint8_t { unknown, value, global, constant, local };

struct Parameter {
  std::string name;
  std::string type;  ///< As the source spells it, such as "real2*".
  AddressSpace space = AddressSpace::unknown;
  bool is_const = false;  ///< Whether it points to what the kernel only reads.

  /// What the type, or the type pointed to, is made of, and its size; `other` and 0 if not known.
  Number number = Number::other;
  std::size_t size = 0;
  bool is_struct = false;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
};

/// Throws InvalidArgument unless the kernel takes `count` arguments.
void check_argument_count(const Signature& signature, std::size_t count);

/// Such as "argument 2 of scale, `float factor`,".
[[nodiscard]] std::string spell_parameter(const Signature& signature, std::size_t index);

}  // namespace firth::detail
