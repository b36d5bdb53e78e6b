#include "formats/matlab/matio.hpp"

#include <fmt/core.h>

#include <span>

#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// matio reports some failures only to a callback, which has no argument of ours.
bool matio_has_failed = false;

void note_matio_message(int level, char* /*message*/) {
  if (level <= MATIO_LOG_LEVEL_CRITICAL) matio_has_failed = true;
}

const Matio& loaded_matio() {
  static const Matio matio;
  return matio;
}

}  // namespace

const Matio& require_matio(std::string_view file) {
  const Matio& matio = loaded_matio();
  if (!matio.library) {
    reject(file, fmt::format("needs the matio library ({} in Debian), which cannot be loaded: {}",
                             FIRTH_MATIO_PACKAGE, matio.library.error()));
  }
  matio.set_log("firth", note_matio_message);
  return matio;
}

bool read_matio_data(mat_t& file, matvar_t& variable) {
  if (variable.data != nullptr) return true;
  matio_has_failed = false;
  return loaded_matio().read_data(&file, &variable) == 0 && !matio_has_failed &&
         variable.data != nullptr;
}

std::vector<double> read_matio_numbers(mat_t& file, matvar_t& variable, std::size_t count) {
  std::vector<double> numbers;
  if (!read_matio_data(file, variable)) return numbers;
  with_mat_type(variable.data_type, [&]<class T>(T) {
    if (variable.nbytes != count * sizeof(T)) return;
    numbers.reserve(count);
    for (const T value : std::span(static_cast<const T*>(variable.data), count)) {
      numbers.push_back(static_cast<double>(value));
    }
  });
  return numbers;
}

}  // namespace firth::formats
