#include "formats/eeglab/elements.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/arithmetic.hpp"

namespace firth::formats {
namespace {

enum class ElementType : std::uint8_t {
  int8 = 1,
  int32 = 5,
  uint32 = 6,
  real = 9,
  array = 14,
  utf8 = 16
};
enum class ArrayClass : std::uint8_t { structure = 2, text = 4, real = 6 };

template <class T>
std::string element_bytes(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string element_words(std::size_t first, std::size_t second) {
  const std::array words = {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(second)};
  return element_bytes<std::uint32_t>(words);
}

std::string mat_element(ElementType type, std::string_view content) {
  std::string element = element_words(static_cast<std::size_t>(type), content.size());
  element.append(content).resize(round_up(8 + content.size(), 8));
  return element;
}

std::string mat_array_element(ArrayClass kind, std::size_t columns, std::string_view content,
                              std::string_view name = {}) {
  return mat_element(
      ElementType::array,
      mat_element(ElementType::uint32, element_words(static_cast<std::size_t>(kind), 0)) +
          mat_element(ElementType::int32, element_words(columns == 0 ? 0 : 1, columns)) +
          mat_element(ElementType::int8, name).append(content));
}

}  // namespace

std::string mat_row(std::span<const double> values) {
  return mat_array_element(ArrayClass::real, values.size(),
                           mat_element(ElementType::real, element_bytes(values)));
}

std::string mat_number(double value) {
  return mat_row({&value, 1});
}

std::string mat_text(std::string_view utf8) {
  const auto starts_letter = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return mat_array_element(ArrayClass::text, std::ranges::count_if(utf8, starts_letter),
                           mat_element(ElementType::utf8, utf8));
}

std::string mat_structs(std::span<const MatFields> structs, std::string_view name) {
  constexpr std::size_t name_bytes = 32;
  if (structs.empty()) return mat_row();
  std::string names;
  for (const auto& field : structs.front()) {
    names.append(field.first).append(name_bytes - field.first.size(), '\0');
  }
  // The length of a name is an element of four bytes, which shares eight with its tag.
  std::string content =
      element_words((4U << 16U) | static_cast<unsigned>(ElementType::int32), name_bytes) +
      mat_element(ElementType::int8, names);
  for (const MatFields& fields : structs) {
    for (const auto& field : fields) content += field.second;
  }
  return mat_array_element(ArrayClass::structure, structs.size(), content, name);
}

std::string mat_file_header() {
  std::string header = "MATLAB 5.0 MAT-file, written by firth";
  header.resize(124, ' ');
  return header.append("\0\1IM", 4);
}

}  // namespace firth::formats
