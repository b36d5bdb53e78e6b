#include "dsp/backend.hpp"

#include <fmt/core.h>

#include "dsp/native/native_backend.hpp"

namespace firth::dsp {

std::string describe(const schedule::Target& target, const Overrides& overrides,
                     std::size_t threads) {
  if (target) return fmt::format("{} ({})", target->name(), target->id());
  return native::describe(overrides.simd_target, threads);
}

}  // namespace firth::dsp
