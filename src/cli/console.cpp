#include "console.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "firth/error.hpp"

namespace firth::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw FileError("cannot write to standard output");
  }
}

void print_json(const Json& object) {
  print(object.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

void print_message(std::string_view text) noexcept {
  // There is nowhere left to report a failure to.
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void print_warning(std::string_view warning) {
  print_message(fmt::format("firth: warning: {}\n", warning));
}

void print_json_error(std::string_view message) {
  print_json({{"error", message}});
}

}  // namespace firth::cli
