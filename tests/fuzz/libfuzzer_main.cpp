// libFuzzer's entry points for the target FIRTH_FUZZ_TARGET.
#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "fuzz/target.hpp"

// Puts the seeds in the first folder among the arguments, where libFuzzer keeps its corpus.
// NOLINTNEXTLINE(readability-identifier-naming,readability-non-const-parameter): libFuzzer's own.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  char** const end = *arguments + *count;
  char** const corpus = std::find_if(*arguments, end, [](const char* argument) {
    return std::filesystem::is_directory(argument);
  });
  if (corpus == end) return 0;
  int number = 0;
  for (const std::string& seed : firth::fuzz::target_named(FIRTH_FUZZ_TARGET).seeds()) {
    std::ofstream(fmt::format("{}/seed-{}", *corpus, ++number), std::ios::binary) << seed;
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const firth::fuzz::Rig rig(firth::fuzz::target_named(FIRTH_FUZZ_TARGET));
  static_cast<void>(rig.run({data, size}));
  return 0;
}
