#include "dsp/backend.hpp"

#include "dsp/native/native_backend.hpp"

namespace firth::dsp {

std::string describe(const schedule::Target& target, const Overrides& overrides,
                     std::size_t threads) {
  if (target) return schedule::name_of(*target);
  return native::describe(overrides.simd_target, threads);
}

}  // namespace firth::dsp
