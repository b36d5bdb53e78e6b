// Seeds for the formats that lie in MATLAB's files.
#include <array>
#include <cstdint>
#include <numeric>

#include "formats/eeglab/elements.hpp"
#include "fuzz/seeds.hpp"
#include "fuzz/target.hpp"

namespace firth::fuzz {
namespace {

using formats::mat_number;
using formats::mat_row;
using formats::mat_structs;
using formats::mat_text;
using formats::MatFields;

std::string mat_words(std::uint32_t first, std::size_t second) {
  const std::array words = {first, static_cast<std::uint32_t>(second)};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

// Twelve numbers. An array's lengths follow its tag, its flags and their own tag.
std::string mat_matrix(std::uint32_t rows) {
  std::array<double, 12> values{};
  std::iota(values.begin(), values.end(), 1);
  return mat_row(values).replace(32, 8, mat_words(rows, values.size() / rows));
}

// As it is, and compressed.
void add_mat_files(const MatFields& fields, std::string_view name, const std::string& rest,
                   std::vector<std::string>& seeds) {
  const std::string variable = mat_structs({&fields, 1}, name);
  seeds.push_back(formats::mat_file_header() + variable + rest);
#ifdef FIRTH_WITH_ZLIB
  const std::string stream = zlib_stream(variable);
  seeds.push_back(formats::mat_file_header() + mat_words(15, stream.size()) + stream + rest);
#endif
}

MatFields eeglab_seed(std::string data, double epochs) {
  const auto site = [](std::string_view label, std::string_view type) {
    return MatFields{{"labels", mat_text(label)},
                     {"type", mat_text(type)},
                     {"X", mat_number(1)},
                     {"Y", mat_number(2)},
                     {"Z", mat_number(3)}};
  };
  const auto event = [](std::string type, double latency) {
    return MatFields{
        {"type", std::move(type)}, {"latency", mat_number(latency)}, {"duration", mat_number(2)}};
  };
  const std::array<double, 6> start = {2020, 1, 2, 3, 4, 5.5};
  return {
      {"nbchan", mat_number(2)},
      {"pnts", mat_number(6 / epochs)},
      {"trials", mat_number(epochs)},
      {"srate", mat_number(250)},
      {"data", std::move(data)},
      {"chanlocs", mat_structs(std::array{site("Fz", "EEG"), site("T", "STIM")})},
      {"event", mat_structs(std::array{event(mat_text("boundary"), 2.5), event(mat_number(7), 4)})},
      {"etc", mat_structs(std::array{MatFields{{"T0", mat_row(start)}}})}};
}

}  // namespace

std::vector<std::string> eeglab_seeds() {
  std::vector<std::string> seeds;
  add_mat_files(eeglab_seed(mat_text("in.fdt"), 1), "EEG",
                std::string(next_file) + std::string(48, 'A'), seeds);
  add_mat_files(eeglab_seed(mat_matrix(2), 2), "EEG", "", seeds);
  return seeds;
}

std::vector<std::string> mat_seeds() {
  // Version 4: 4 x 2 numbers of int16, called "x".
  std::vector<std::string> seeds = {mat_words(30, 4) + mat_words(2, 0) +
                                    mat_words(2, 'x').substr(0, 6) + "0123456789abcdef"};
  add_mat_files({{"Fs", mat_number(250)}, {"x", mat_matrix(6)}}, "lab", "", seeds);
  add_mat_files({{"x", mat_matrix(1)}, {"note", mat_text("none")}}, "lab", "", seeds);
  return seeds;
}

}  // namespace firth::fuzz
