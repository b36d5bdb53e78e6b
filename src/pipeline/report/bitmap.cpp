#include "pipeline/report/bitmap.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "base/arithmetic.hpp"

namespace firth::pipeline {
namespace {

// A BMP file with 4 bits to a pixel has 16 colours: white, these on each side of it, and grey.
constexpr int shades_per_sign = 7;
constexpr unsigned missing_shade = 15;

std::string as_base64(std::span<const std::uint8_t> bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - first);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < count; ++i) bits |= bytes[first + i] << (16 - (8 * i));
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= count ? digits[(bits >> (18 - (6 * i))) & 63U] : '=';
    }
  }
  return text;
}

/// As 0xRRGGBB.
std::size_t shade_colour(int shade) {
  const std::string_view full = shade < 0 ? bitmap_ink::negative : bitmap_ink::positive;
  std::size_t colour = 0;
  for (const std::size_t place : {1, 3, 5}) {
    const int part = std::stoi(std::string(full.substr(place, 2)), nullptr, 16);
    colour = (colour << 8U) + 255 - ((255 - part) * std::abs(shade) / shades_per_sign);
  }
  return colour;
}

unsigned shade_of(double value, double limit) {
  if (!std::isfinite(value)) return missing_shade;
  const double share = value == 0 ? 0 : std::clamp(value / limit, -1.0, 1.0);
  return static_cast<unsigned>(std::lround((share + 1) * shades_per_sign));
}

}  // namespace

std::string bitmap_uri(std::span<const double> values, std::size_t columns, double limit) {
  constexpr std::size_t header_bytes = 14 + 40 + (16 * 4);
  constexpr std::size_t one_plane_of_4_bits = 1U | (4U << 16U);
  const std::size_t rows = values.size() / columns;
  const std::size_t row_bytes = 4 * divide_up(columns, std::size_t{8});
  const std::size_t size = header_bytes + (rows * row_bytes);

  std::vector<std::uint8_t> file{'B', 'M'};
  const auto put = [&file](std::initializer_list<std::size_t> words) {
    for (const std::size_t word : words) {
      for (const unsigned shift : {0, 8, 16, 24}) {
        file.push_back(static_cast<std::uint8_t>(word >> shift));
      }
    }
  };
  put({size, 0, header_bytes});
  put({40, columns, rows, one_plane_of_4_bits, 0, 0, 0, 0, 0, 0});
  for (int shade = -shades_per_sign; shade <= shades_per_sign; ++shade) put({shade_colour(shade)});
  put({0x808080});
  file.resize(size);
  for (std::size_t i = 0; i < rows * columns; ++i) {
    const std::size_t column = i % columns;
    file[header_bytes + (i / columns * row_bytes) + (column / 2)] |=
        static_cast<std::uint8_t>(shade_of(values[i], limit) << (column % 2 == 0 ? 4U : 0U));
  }
  return "data:image/bmp;base64," + as_base64(file);
}

}  // namespace firth::pipeline
