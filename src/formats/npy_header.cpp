#include "formats/npy_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

template <class Stored, class Loaded, std::endian order>
void decode_npy(const std::byte* from, void* to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::array<std::byte, sizeof(Stored)> bytes;
    std::memcpy(bytes.data(), from + (i * sizeof(Stored)), sizeof(Stored));
    if (order == std::endian::big) std::reverse(bytes.begin(), bytes.end());
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 samples are numbers.
    static_cast<Loaded*>(to)[i] = static_cast<Loaded>(std::bit_cast<Stored>(bytes));
  }
}

struct NpyType {
  std::string_view code;
  SampleType type;
  Encoding little;
  Encoding big;
};

template <class Stored, class Loaded = Stored>
constexpr NpyType npy_type(std::string_view code) {
  constexpr bool as_it_lies = std::is_same_v<Stored, Loaded>;
  return {code,
          sample_type_of<Loaded>,
          {sizeof(Stored), as_it_lies ? nullptr : decode_npy<Stored, Loaded, std::endian::little>},
          {sizeof(Stored), decode_npy<Stored, Loaded, std::endian::big>}};
}

// The first five are in the order of SampleType.
constexpr std::array npy_types = {npy_type<std::int16_t>("i2"),
                                  npy_type<std::uint16_t>("u2"),
                                  npy_type<std::int32_t>("i4"),
                                  npy_type<float>("f4"),
                                  npy_type<double>("f8"),
                                  npy_type<std::int8_t, std::int16_t>("i1"),
                                  npy_type<std::uint8_t, std::int16_t>("u1"),
                                  npy_type<std::uint32_t, double>("u4"),
                                  npy_type<std::int64_t, double>("i8"),
                                  npy_type<std::uint64_t, double>("u8")};

constexpr std::size_t most_npy_axes = 64;  // NumPy's own limit.

[[noreturn]] void reject_damaged(const os::File& file) {
  reject(file.name(), "the .npy header is damaged or cut off");
}

// The text of the header's Python dictionary from the value of `key` on.
std::string_view value_of(std::string_view key, std::string_view dictionary, const os::File& file) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) reject_damaged(file);
  return trim(dictionary.substr(colon + 1));
}

void parse_descr(std::string_view value, Ranks ranks, const os::File& file, NpyHeader& header) {
  if (value.starts_with('[')) reject(file.name(), "is a structured array, not a plain one");
  if (value.size() < 3) reject_damaged(file);
  const std::string_view descr = value.substr(1, value.find(value.front(), 1) - 1);
  // A model's input may hold truth values, which a recording may not.
  const std::string_view stored = ranks == Ranks::any && descr == "|b1" ? "|u1" : descr;
  for (const NpyType& known : npy_types) {
    if (stored.empty() || stored.substr(1) != known.code) continue;
    header.descr = descr;
    header.type = known.type;
    header.encoding = descr.front() == '>' ? known.big : known.little;
    return;
  }
  const bool complex = descr.find('c') == 1;
  reject(file.name(), fmt::format("holds {}{}; save it as integers, float32 or float64",
                                  complex ? "complex numbers, " : "the type ", excerpt(descr)));
}

std::vector<std::uint64_t> parse_shape(std::string_view value, Ranks ranks, const os::File& file) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) reject_damaged(file);
  std::vector<std::uint64_t> shape;
  for (std::string_view piece : split(value.substr(1, close - 1), ',')) {
    if (trim(piece).empty()) continue;
    if (piece.ends_with('L')) piece.remove_suffix(1);  // From Python 2.
    const std::optional<std::int64_t> length = to_integer(piece);
    if (!length || *length < 0) reject_damaged(file);
    if (shape.size() == most_npy_axes) {
      reject(file.name(), fmt::format("the array has more than {} dimensions", most_npy_axes));
    }
    shape.push_back(*length);
  }
  if (ranks == Ranks::one_or_two && (shape.empty() || shape.size() > 2)) {
    reject(file.name(), fmt::format("the array has {} dimensions, {}; it must have 1 or 2",
                                    shape.size(), as_python_tuple(shape)));
  }
  return shape;
}

void check_npy_size(const NpyHeader& header, const os::File& file) {
  const std::uint64_t bytes = file.status().size - header.data_offset;
  std::uint64_t room = bytes / header.encoding.size;
  for (const std::uint64_t length : header.shape) {
    if (length == 0) reject(file.name(), "the array is empty");
    room /= length;
  }
  if (room > 0) return;
  reject(file.name(),
         fmt::format("the file is cut off: its header promises {} x {} samples of {} bytes, and "
                     "only {} bytes follow",
                     with_commas(header.shape.front()),
                     with_commas(header.shape.size() == 2 ? header.shape.back() : 1),
                     header.encoding.size, with_commas(bytes)));
}

}  // namespace

NpyHeader read_npy_dictionary(const os::File& file, Ranks ranks) {
  // The magic, two bytes of version, and a length of 2 bytes in version 1 and 4 after that.
  constexpr std::size_t longest_prefix = 12;
  constexpr std::uint32_t longest_dictionary = 1U << 20U;
  const std::uint64_t size = file.status().size;
  const std::string prefix = read_text(file, 0, std::min<std::uint64_t>(size, longest_prefix));
  if (!prefix.starts_with(npy_magic)) reject(file.name(), "is not a NumPy .npy file");
  if (prefix.size() < longest_prefix) reject_damaged(file);
  const int version = static_cast<unsigned char>(prefix[6]);
  if (version < 1 || version > 3) {
    reject(file.name(), fmt::format(".npy version {} is not known", version));
  }
  const std::size_t start = version == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, &prefix[8], start - 8);
  if (length > longest_dictionary || start + length > size) reject_damaged(file);

  const std::string dictionary = read_text(file, start, length);
  NpyHeader header{.data_offset = start + length};
  parse_descr(value_of("descr", dictionary, file), ranks, file, header);
  const std::string_view order = value_of("fortran_order", dictionary, file);
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) reject_damaged(file);
  header.shape = parse_shape(value_of("shape", dictionary, file), ranks, file);
  return header;
}

NpyHeader read_npy_header(const os::File& file) {
  NpyHeader header = read_npy_dictionary(file);
  check_npy_size(header, file);
  return header;
}

std::string npy_header_text(SampleType type, std::span<const std::uint64_t> shape) {
  return npy_header_text(fmt::format("<{}", npy_types[static_cast<std::size_t>(type)].code), shape);
}

std::string npy_header_text(std::string_view descr, std::span<const std::uint64_t> shape) {
  constexpr std::size_t prefix = 10;  // The magic, the version and the length.
  const std::string dictionary = fmt::format(
      "{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", descr, as_python_tuple(shape));
  const std::size_t length = round_up(prefix + dictionary.size() + 1, npy_header_bytes) - prefix;
  return std::string(npy_magic) +
         std::string{1, 0, static_cast<char>(length % 256), static_cast<char>(length / 256)} +
         fmt::format("{:<{}}\n", dictionary, length - 1);
}

std::string as_python_tuple(std::span<const std::uint64_t> shape) {
  std::string text;
  for (const std::uint64_t length : shape) {
    text += (text.empty() ? "" : ", ") + std::to_string(length);
  }
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

}  // namespace firth::formats
