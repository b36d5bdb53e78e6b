#include <fmt/core.h>

#include <array>
#include <initializer_list>

#include "formats/npy_header.hpp"
#include "fuzz/seeds.hpp"
#include "fuzz/target.hpp"

namespace firth::fuzz {
namespace {

// They are finite whatever type they are read as.
std::string sample_bytes(std::size_t count) {
  std::string bytes;
  for (std::size_t i = 0; i < count; ++i) bytes += static_cast<char>((i * 37) % 67);
  return bytes;
}

std::string joined(std::initializer_list<std::string> files) {
  std::string input;
  for (const std::string& file : files) input.append(input.empty() ? "" : next_file).append(file);
  return input;
}

std::string replaced(std::string text, std::string_view old, std::string_view replacement) {
  return text.replace(text.find(old), old.size(), replacement);
}

// A signal, a trigger and annotations, in records of 1 s with these onsets.
std::string edf_file(std::string_view version, std::string_view variant,
                     std::initializer_list<int> onsets) {
  const std::size_t width = version == "0" ? 2 : 3;
  const std::string annotations = fmt::format("{} Annotations", width == 2 ? "EDF" : "BDF");
  std::string file =
      fmt::format("{:<8}{:<80}{:<80}01.01.2012.00.00{:<8}{:<44}{:<8}{:<8}{:<4}", version, "X X X X",
                  "Startdate X X X X", 1024, variant, onsets.size(), 1, 3);
  const auto add = [&](int size, const std::array<std::string_view, 3>& fields) {
    for (const std::string_view field : fields) file += fmt::format("{:<{}}", field, size);
  };
  add(16, {"EEG Fz", "Status", annotations});
  add(80, {"AgCl", "", ""});
  add(8, {"uV", "", ""});
  add(8, {"-100.5", "-1", "-1"});
  add(8, {"300", "1", "1"});
  add(8, {"-2048", "-32768", "-32768"});
  add(8, {"2047", "32767", "32767"});
  add(80, {"HP:0.1Hz LP:75Hz", "", ""});
  add(8, {"4", "2", "6"});
  add(32, {"", "", ""});
  for (const int onset : onsets) {
    std::string clock = fmt::format("+{}\x14\x14", onset);
    clock.resize(6 * width);
    file += sample_bytes(6 * width) + clock;
  }
  return file;
}

std::string npy_file(SampleType type, const std::vector<std::uint64_t>& shape) {
  return formats::npy_header_text(type, shape) + sample_bytes(12 * size_of(type));
}

}  // namespace

std::vector<std::string> edf_seeds() {
  return {edf_file("0", "", {0, 1}), edf_file("0", "EDF+C", {0, 1, 2}),
          edf_file("0", "EDF+D", {0, 1, 10}), edf_file("\377BIOSEMI", "24BIT", {0, 1}),
          edf_file("\377BIOSEMI", "BDF+D", {0, 5})};
}

std::vector<std::string> npy_seeds() {
  const std::string matrix = npy_file(SampleType::float64, {4, 3});
  return {matrix,
          npy_file(SampleType::int16, {12}),
          npy_file(SampleType::float32, {6, 2}),
          replaced(matrix, "False", "True "),
          replaced(matrix, "<f8", ">i8"),
          replaced(matrix, "<f8", "|u1")};
}

std::vector<std::string> spikeglx_seeds() {
  const std::string probe =
      "acqApLfSy=384,384,1\nfileName=D:/in.bin\nfileSHA1=0\nfileSizeBytes=48\nfileTimeSecs=0.0002\n"
      "firstSample=1001\nimAiRangeMax=0.6\nimDatPrb_type=0\nimMaxInt=512\nimSampRate=30000.39\n"
      "nSavedChans=4\nsnsApLfSy=2,1,1\nsnsSaveChanSubset=0:1,384,768\n"
      "~imroTbl=(0,384)(0 0 0 500 250 1)(1 0 0 1000 250 1)\n"
      "~snsChanMap=(384,384,1)(AP0;0:0)(AP1;1:1)(LF0;384:384)(SY0;768:768)\n";
  const std::string card =
      "niAiRangeMax=5\r\nniMaxInt=32768\r\nniMNGain=200\r\nniMAGain=1\r\nniSampRate=25000\r\n"
      "snsMnMaXaDw=1,1,1,1\r\n";
  std::vector<std::string> seeds;
  for (const std::string& meta :
       {probe, replaced(probe, "type=0", "type=2013\nimChan0apGain=100") + "~muxTbl=(2,2)(0)(1)\n",
        replaced(probe, "type=0", "type=1110"), replaced(probe, "imDatPrb_type", "imProbeOpt"),
        card, std::string("obAiRangeMax=5\nobSampRate=30303\nsnsXaDwSy=2,1,1\n")}) {
    seeds.push_back(joined({meta, sample_bytes(48)}));
  }
  return seeds;
}

}  // namespace firth::fuzz
