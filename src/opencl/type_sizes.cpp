// No query gives the size of a struct, so a kernel that is added to the program reports it.
#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <vector>

#include "firth/opencl/context.hpp"
#include "firth/opencl/error.hpp"
#include "opencl/build.hpp"
#include "opencl/state.hpp"

namespace firth::opencl {
namespace {

// Some answers of __builtin_classify_type(), which GCC defined and Clang follows.
enum TypeClass : std::uint8_t { real_class = 8, struct_class = 12, union_class = 13 };

struct MeasuredType {
  std::uint32_t size;
  std::uint32_t type_class;
};

void adopt_measurement(Parameter& parameter, MeasuredType type) {
  parameter.size = type.size;
  parameter.is_struct = type.type_class == struct_class || type.type_class == union_class;
  if (type.type_class != real_class) return;
  if (type.size == sizeof(float)) parameter.number = detail::Number::f32;
  if (type.size == sizeof(double)) parameter.number = detail::Number::f64;
}

}  // namespace

void measure_types(const ContextPointer& context, const SourceText& source,
                   const BuildOptions& options, std::span<Signature> signatures) {
  std::vector<Parameter*> unknown;
  std::string statements;
  for (Signature& signature : signatures) {
    for (Parameter& parameter : signature.parameters) {
      const std::string type = parameter.type.substr(0, parameter.type.find('*'));
      if (parameter.size != 0 || type.empty() || type == "void" || type == "half" ||
          is_image_or_sampler(type)) {
        continue;
      }
      statements += fmt::format(
          "  firth_out[{0}] = (uint2)((uint)sizeof({1}), "
          "(uint)__builtin_classify_type(*(global {1}*)firth_out));\n",
          unknown.size(), type);
      unknown.push_back(&parameter);
    }
  }
  if (unknown.empty()) return;

  const SourceText probe{
      source.name,
      fmt::format("{}\nkernel void firth_measure(global uint2* firth_out) {{\n{}}}\n", source.text,
                  statements),
      source.self_contained};
  Kernel measure;
  try {
    measure =
        build_program(context, probe,
                      {.flags = options.flags, .cache = options.cache, .measure_types = false})
            .kernel("firth_measure");
  } catch (const BuildError&) {
    return;  // The types stay unknown, and are left to the driver.
  }
  // A queue of its own does not wait for the caller's work.
  const Context apart = Context::from_native(context->handle.get());
  const auto answers = apart.allocate<MeasuredType>(unknown.size());
  measure(apart.queue(), {.global = 1}, answers);
  const std::vector<MeasuredType> types = answers.download();
  for (std::size_t i = 0; i < types.size(); ++i) adopt_measurement(*unknown[i], types[i]);
}

}  // namespace firth::opencl
