#pragma once

#ifndef __GNUC__
#include <xmmintrin.h>
#endif

namespace firth {

/// Asks for a cache line, which need not exist, to be brought as far as L2. Highway has only L1.
inline void prefetch_to_l2(const void* address) noexcept {
#ifdef __GNUC__
  __builtin_prefetch(address, 0, 2);
#else
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
#endif
}

}  // namespace firth
