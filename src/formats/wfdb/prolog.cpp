#include "formats/wfdb/prolog.hpp"

#include <fmt/core.h>

#include <cstring>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/limits.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

std::uint32_t prolog_number(std::string_view bytes, std::size_t at) {
  std::uint32_t number = 0;
  std::memcpy(&number, &bytes[at], sizeof(number));
  return number;
}

void set_prolog_number(std::string& bytes, std::size_t at, std::uint64_t value) {
  const auto number = static_cast<std::uint32_t>(value);
  std::memcpy(&bytes[at], &number, sizeof(number));
}

// A MATLAB version 4 file starts with five 32-bit numbers: type, rows, columns, whether complex,
// and the length of the name. Its columns are the frames.
bool update_matlab_prolog(std::string& bytes, const WfdbGroup& group, std::uint64_t records) {
  constexpr std::size_t numbers_bytes = 20;
  if (bytes.size() < numbers_bytes || prolog_number(bytes, 4) != group.samples_per_record ||
      numbers_bytes + prolog_number(bytes, 16) != bytes.size()) {
    return false;
  }
  set_prolog_number(bytes, 8, records);
  return true;
}

// The plainest WAV file has only a format chunk before its samples.
bool update_wav_prolog(std::string& bytes, std::uint64_t data_bytes, Ratio ratio) {
  constexpr std::size_t size = 44;
  constexpr std::size_t rate_at = 24;
  constexpr std::size_t bytes_per_second_at = 28;
  if (bytes.size() != size || !bytes.starts_with("RIFF") || bytes.substr(8, 8) != "WAVEfmt " ||
      prolog_number(bytes, rate_at) % ratio.down != 0) {
    return false;
  }
  for (const std::size_t at : {rate_at, bytes_per_second_at}) {
    set_prolog_number(bytes, at, prolog_number(bytes, at) / ratio.down * ratio.up);
  }
  set_prolog_number(bytes, 4, size - 8 + data_bytes);
  set_prolog_number(bytes, size - 4, data_bytes);
  return true;
}

}  // namespace

std::string output_prolog(const os::File& file, const WfdbGroup& group, std::uint64_t records,
                          Ratio ratio) {
  constexpr std::uint64_t most_bytes = 64U << 20U;
  check_count(file.name(), group.offset, "bytes before its samples", most_bytes);
  std::string bytes = read_text(file, 0, group.offset);
  const std::uint64_t data_bytes = group.packing->bytes(records * group.samples_per_record);
  if (bytes.empty() || update_matlab_prolog(bytes, group, records) ||
      update_wav_prolog(bytes, data_bytes, ratio) || ratio == Ratio{}) {
    return bytes;
  }
  throw InvalidArgument(
      fmt::format("{}: the {} bytes before its samples may state a rate or a length, which firth "
                  "cannot make true at a new rate; write .npy or .csv",
                  file.name(), with_commas(group.offset)));
}

}  // namespace firth::formats
