// The linker's --wrap sends calls of operator new through here. Replacing the operator instead
// would take it away from the sanitizers, and count what shared libraries allocate as well.
#include "dsp/support/allocations.hpp"

#include <atomic>
#include <cstddef>
#include <new>

#ifdef FIRTH_WRAPS_NEW

namespace {
std::atomic<std::uint64_t> allocation_count = 0;
}

// NOLINTBEGIN(readability-identifier-naming): the linker dictates these names.
#define FIRTH_COUNT_CALLS(symbol, parameters, arguments)      \
  extern "C" void* __real_##symbol parameters;                \
  extern "C" void* __wrap_##symbol parameters {               \
    allocation_count.fetch_add(1, std::memory_order_relaxed); \
    return __real_##symbol arguments;                         \
  }

FIRTH_COUNT_CALLS(_Znwm, (std::size_t size), (size))
FIRTH_COUNT_CALLS(_Znam, (std::size_t size), (size))
FIRTH_COUNT_CALLS(_ZnwmRKSt9nothrow_t, (std::size_t size, const std::nothrow_t& tag), (size, tag))
FIRTH_COUNT_CALLS(_ZnwmSt11align_val_t, (std::size_t size, std::align_val_t align), (size, align))
FIRTH_COUNT_CALLS(_ZnwmSt11align_val_tRKSt9nothrow_t,
                  (std::size_t size, std::align_val_t align, const std::nothrow_t& tag),
                  (size, align, tag))
// NOLINTEND(readability-identifier-naming)

#endif

namespace firth::test {

std::optional<std::uint64_t> allocations() {
#ifdef FIRTH_WRAPS_NEW
  return allocation_count.load();
#else
  return std::nullopt;
#endif
}

}  // namespace firth::test
