#include "formats/wfdb/packing.hpp"

#include <array>
#include <cstring>

#include "base/arithmetic.hpp"

namespace firth::formats {
namespace {

// Of `size` bytes, the lowest first.
std::uint32_t wfdb_word(const char* bytes, std::size_t size) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, size);
  return word;
}

// The lowest `bits` of a word, in two's complement.
std::int32_t signed_bits(std::uint32_t word, std::size_t bits) {
  return static_cast<std::int32_t>(word << (32 - bits)) >> (32 - bits);
}

// An offset turns offset binary into two's complement.
template <std::size_t size, std::uint32_t offset = 0>
void unpack_words(std::string_view bytes, std::span<std::int32_t> samples) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i] = signed_bits(wfdb_word(&bytes[i * size], size) ^ offset, 8 * size);
  }
}

template <std::size_t size, std::uint32_t offset = 0>
void pack_words(std::span<const std::int16_t> samples, std::string& bytes) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const std::uint32_t word = static_cast<std::uint16_t>(samples[i]) ^ offset;
    std::memcpy(&bytes[i * size], &word, size);
  }
}

// Big-endian.
void unpack_61(std::string_view bytes, std::span<std::int32_t> samples) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const std::uint32_t word = wfdb_word(&bytes[2 * i], 2);
    samples[i] = signed_bits((word << 8U) | (word >> 8U), 16);
  }
}

// Format 212 keeps two 12-bit samples in three bytes: the first's low byte, both high nibbles (the
// first's below), and the second's low byte. A last, odd sample takes two bytes.
void unpack_212(std::string_view bytes, std::span<std::int32_t> samples) {
  for (std::size_t i = 0; i < samples.size(); i += 2) {
    const std::uint32_t word = wfdb_word(&bytes[i / 2 * 3], 3);
    samples[i] = signed_bits(word, 12);
    samples[i + 1] = signed_bits((word >> 16U) | ((word >> 4U) & 0xF00U), 12);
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

// Each 16-bit word has an unused bit, a 10-bit sample, and half of the third.
void unpack_310(std::string_view bytes, std::span<std::int32_t> samples) {
  for (std::size_t i = 0; i < samples.size(); i += 3) {
    const std::uint32_t word = wfdb_word(&bytes[i / 3 * 4], 4);
    samples[i] = signed_bits(word >> 1U, 10);
    samples[i + 1] = signed_bits(word >> 17U, 10);
    samples[i + 2] = signed_bits(((word >> 11U) & 0x1FU) | (word >> 27U << 5U), 10);
  }
}

// Three 10-bit samples in a 32-bit word, the first lowest.
void unpack_311(std::string_view bytes, std::span<std::int32_t> samples) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i] = signed_bits(wfdb_word(&bytes[i / 3 * 4], 4) >> (i % 3 * 10), 10);
  }
}

constexpr auto wfdb_packings = std::to_array<WfdbPacking>({
    {0, 16, 1, 1, nullptr, nullptr, WfdbCoding::none},
    {8, 16, 1, 1, unpack_words<1>, nullptr, WfdbCoding::differences},
    {16, 16, 1, 2, unpack_words<2>, pack_words<2>},
    {24, 24, 1, 3, unpack_words<3>},
    {32, 32, 1, 4, unpack_words<4>},
    {61, 16, 1, 2, unpack_61},
    {80, 8, 1, 1, unpack_words<1, 0x80>, pack_words<1, 0x80>},
    {160, 16, 1, 2, unpack_words<2, 0x8000>, pack_words<2, 0x8000>},
    {212, 12, 2, 3, unpack_212, pack_212},
    {310, 10, 3, 4, unpack_310},
    {311, 10, 3, 4, unpack_311},
    {508, 8, 1, 1, nullptr, nullptr, WfdbCoding::flac},
    {516, 16, 1, 2, nullptr, nullptr, WfdbCoding::flac},
    {524, 24, 1, 3, nullptr, nullptr, WfdbCoding::flac},
});

}  // namespace

std::uint64_t WfdbPacking::bytes(std::uint64_t samples) const noexcept {
  const std::uint64_t bits_of_each = format == 310 ? 16 : bits;  // In a short unit.
  return (samples / unit_samples * unit_bytes) +
         divide_up(samples % unit_samples * bits_of_each, 8);
}

std::uint64_t WfdbPacking::samples_in(std::uint64_t byte_count) const noexcept {
  std::uint64_t samples = byte_count / unit_bytes * unit_samples;
  while (bytes(samples + 1) <= byte_count) ++samples;
  return samples;
}

const WfdbPacking* find_packing(std::int64_t format) {
  for (const WfdbPacking& packing : wfdb_packings) {
    if (packing.format == format) return &packing;
  }
  return nullptr;
}

}  // namespace firth::formats
