// What Highway's compiled library does, for a cross-build that has only its headers: it asks the
// CPU which instruction sets it runs. The names are Highway's.
#include <hwy/targets.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace hwy {
namespace {

std::atomic<std::int64_t> targets_under_test{0};

// These also ask whether the system saves the wider registers.
std::int64_t targets_of_cpu() {
  std::int64_t targets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86
#define FIRTH_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  __builtin_cpu_init();
  const bool sse4 = FIRTH_HAS("sse4.2") && FIRTH_HAS("pclmul") && FIRTH_HAS("aes");
  const bool avx2 = sse4 && FIRTH_HAS("avx2") && FIRTH_HAS("bmi") && FIRTH_HAS("bmi2") &&
                    FIRTH_HAS("fma") && FIRTH_HAS("f16c");
  const bool avx3 = avx2 && FIRTH_HAS("avx512f") && FIRTH_HAS("avx512vl") &&
                    FIRTH_HAS("avx512dq") && FIRTH_HAS("avx512bw");
#undef FIRTH_HAS
  targets |= (sse4 ? HWY_SSE4 : 0) | (avx2 ? HWY_AVX2 : 0) | (avx3 ? HWY_AVX3 : 0);
#endif
  return targets;
}

}  // namespace

std::int64_t SupportedTargets() {
  const std::int64_t chosen = targets_under_test;
  return chosen != 0 ? chosen : targets_of_cpu();
}

void SetSupportedTargetsForTest(std::int64_t targets) {
  targets_under_test = targets;
  GetChosenTarget().DeInit();
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

// NOLINTNEXTLINE(cert-dcl50-cpp,modernize-avoid-variadic-functions)
void Abort(const char* file, int line, const char* format, ...) {
  static_cast<void>(std::fprintf(stderr, "%s:%d: %s\n", file, line, format));
  std::abort();
}

}  // namespace hwy
