// Reading a kernel's parameters, and whether arguments suit them.
#pragma once

#include <string>
#include <string_view>

#include "firth/opencl/signature.hpp"
#include "opencl/api.hpp"

namespace firth::opencl {

using detail::AddressSpace;
using detail::Parameter;
using detail::Signature;

/// Drivers promise the parameters' names and types only for a program built from source.
[[nodiscard]] Signature read_signature(cl_kernel kernel);

/// Works out each parameter's number and size. Drivers do not see through a typedef, so it is
/// looked up in `source` and the -D `flags`; one that is defined in two ways stays unknown.
void resolve_types(Signature& signature, std::string_view source, std::string_view flags);

/// Whether it is an image or a sampler, which firth cannot pass.
[[nodiscard]] bool is_image_or_sampler(std::string_view type) noexcept;

[[nodiscard]] bool accepts(const Parameter& parameter, const detail::Argument& argument) noexcept;

/// Such as "a buffer of float", with the size that `parameter` wants if that is the trouble.
[[nodiscard]] std::string spell(const detail::Argument& argument, const Parameter& parameter);

}  // namespace firth::opencl
