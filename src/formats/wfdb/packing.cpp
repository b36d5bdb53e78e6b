#include "formats/wfdb/packing.hpp"

#include <array>
#include <cstring>

namespace firth::formats {
namespace {

void unpack_16(std::string_view bytes, std::span<std::int16_t> samples) {
  std::memcpy(samples.data(), bytes.data(), samples.size_bytes());
}

void pack_16(std::span<const std::int16_t> samples, std::string& bytes) {
  std::memcpy(bytes.data(), samples.data(), samples.size_bytes());
}

// Format 80 is offset binary.
void unpack_80(std::string_view bytes, std::span<std::int16_t> samples) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i] = static_cast<std::int16_t>(static_cast<unsigned char>(bytes[i]) - 128);
  }
}

void pack_80(std::span<const std::int16_t> samples, std::string& bytes) {
  for (std::size_t i = 0; i < samples.size(); ++i) bytes[i] = static_cast<char>(samples[i] + 128);
}

// Format 212 keeps two 12-bit samples in three bytes: the first's low byte, both high nibbles (the
// first's below), and the second's low byte. A last, odd sample takes two bytes.
void unpack_212(std::string_view bytes, std::span<std::int16_t> samples) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const std::size_t pair = i / 2 * 3;
    const unsigned low = static_cast<unsigned char>(bytes[pair + (i % 2 * 2)]);
    const unsigned high = (static_cast<unsigned char>(bytes[pair + 1]) >> (i % 2 * 4)) & 0xFU;
    samples[i] = static_cast<std::int16_t>(static_cast<int>(((high << 8U) | low) ^ 0x800U) - 0x800);
  }
}

void pack_212(std::span<const std::int16_t> samples, std::string& bytes) {
  for (std::size_t i = 0; i < samples.size(); i += 2) {
    const bool paired = i + 1 < samples.size();
    const unsigned first = static_cast<std::uint16_t>(samples[i]);
    const unsigned second = paired ? static_cast<std::uint16_t>(samples[i + 1]) : 0U;
    char* const pair = &bytes[i / 2 * 3];
    pair[0] = static_cast<char>(first);
    pair[1] = static_cast<char>(((first >> 8U) & 0xFU) | ((second >> 4U) & 0xF0U));
    if (paired) pair[2] = static_cast<char>(second);
  }
}

constexpr auto wfdb_packings = std::to_array<WfdbPacking>(
    {{16, 16, unpack_16, pack_16}, {212, 12, unpack_212, pack_212}, {80, 8, unpack_80, pack_80}});

}  // namespace

const WfdbPacking* find_packing(std::int64_t format) {
  for (const WfdbPacking& packing : wfdb_packings) {
    if (packing.format == format) return &packing;
  }
  return nullptr;
}

}  // namespace firth::formats
