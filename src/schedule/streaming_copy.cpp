#include "schedule/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "base/os/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schedule/streaming_copy.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firth::schedule::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void stream_lines(std::uint8_t* to, const std::uint8_t* from, std::size_t bytes) {
  constexpr hn::CappedTag<std::uint8_t, cache_line> d;
  constexpr std::size_t ahead = 2048;  // The hardware's own prefetching stops at each page's end.
  for (std::size_t i = 0; i < bytes; i += hn::Lanes(d)) {
    prefetch_to_l2(from + std::min(i + ahead, bytes));
    hn::Stream(hn::LoadU(d, from + i), d, to + i);
  }
  hwy::FlushStream();
}

}  // namespace firth::schedule::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firth::schedule {

HWY_EXPORT(stream_lines);

void copy_streaming(void* to, const void* from, std::size_t bytes) {
  // A line that is only partly streamed goes to memory in pieces, which is slow.
  constexpr std::size_t least_bytes = 16 * cache_line;
  auto* const target = static_cast<std::uint8_t*>(to);
  const auto* const source = static_cast<const std::uint8_t*>(from);
  const auto address = reinterpret_cast<std::uintptr_t>(to);
  const std::size_t head = bytes < least_bytes ? bytes : round_up(address, cache_line) - address;
  const std::size_t tail = head + round_down(bytes - head, cache_line);
  std::memcpy(target, source, head);
  if (head < tail) HWY_DYNAMIC_DISPATCH(stream_lines)(target + head, source + head, tail - head);
  std::memcpy(target + tail, source + tail, bytes - tail);
}

}  // namespace firth::schedule
#endif
