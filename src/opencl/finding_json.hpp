#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "firth/opencl/doctor.hpp"

namespace firth {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, code, severity, message, remedy)

namespace opencl {

using Json = nlohmann::json;

/// A driver's words need not be UTF-8.
[[nodiscard]] inline std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace opencl
}  // namespace firth
