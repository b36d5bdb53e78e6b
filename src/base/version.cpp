#include "firth/version.hpp"

namespace firth {

std::string_view version() noexcept {
  return FIRTH_VERSION;
}

}  // namespace firth
