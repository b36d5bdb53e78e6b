#include "schedule/split/merge.hpp"

#include <algorithm>
#include <cstring>

namespace firth::schedule {
namespace {

// Most stretches of an array are changed by one device or by none, and are settled all at once.
constexpr std::size_t elements_in_stretch = 256;

inline bool merge_piece(const std::byte* before, const std::byte* after, std::size_t bytes,
                        std::byte* merged) noexcept {
  if (std::memcmp(after, before, bytes) == 0 || std::memcmp(after, merged, bytes) == 0) return true;
  if (std::memcmp(merged, before, bytes) != 0) return false;
  std::memcpy(merged, after, bytes);
  return true;
}

bool merge_elements(const std::byte* before, std::span<const std::byte> after,
                    std::size_t element_bytes, std::byte* merged) noexcept {
  for (std::size_t at = 0; at < after.size(); at += element_bytes) {
    const std::size_t bytes = std::min(element_bytes, after.size() - at);
    // With the usual size as a constant, each comparison is one instruction.
    const bool is_merged = bytes == sizeof(float)
                               ? merge_piece(before + at, &after[at], sizeof(float), merged + at)
                               : merge_piece(before + at, &after[at], bytes, merged + at);
    if (!is_merged) return false;
  }
  return true;
}

}  // namespace

bool merge_changes(const std::byte* before, std::span<const std::byte> after,
                   std::size_t element_bytes, std::byte* merged) noexcept {
  const std::size_t stretch = elements_in_stretch * element_bytes;
  for (std::size_t at = 0; at < after.size(); at += stretch) {
    const std::span part = after.subspan(at, std::min(stretch, after.size() - at));
    if (!merge_piece(before + at, part.data(), part.size(), merged + at) &&
        !merge_elements(before + at, part, element_bytes, merged + at)) {
      return false;
    }
  }
  return true;
}

}  // namespace firth::schedule
