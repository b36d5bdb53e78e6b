// Seeds for the formats that firth only reads.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>

#include "fuzz/seeds.hpp"
#include "fuzz/target.hpp"

namespace firth::fuzz {
namespace {

class Bytes {
 public:
  explicit Bytes(std::endian order = std::endian::little) : order_(order) {}

  template <class T>
  Bytes& number(T value) {
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (order_ != std::endian::native) std::ranges::reverse(bytes);
    return text({bytes.data(), bytes.size()});
  }

  Bytes& u8(std::size_t value) { return number(static_cast<std::uint8_t>(value)); }
  Bytes& u16(std::size_t value) { return number(static_cast<std::uint16_t>(value)); }
  Bytes& u32(std::size_t value) { return number(static_cast<std::uint32_t>(value)); }
  Bytes& u64(std::uint64_t value) { return number(value); }
  Bytes& zeros(std::size_t count) { return up_to(bytes_.size() + count); }

  Bytes& text(std::string_view text) {
    bytes_ += text;
    return *this;
  }

  Bytes& up_to(std::size_t size) {
    bytes_.resize(size);
    return *this;
  }

  // They are finite whatever type they are read as.
  Bytes& samples(std::size_t bytes) {
    for (std::size_t i = 0; i < bytes; ++i) u8((i * 37) % 67);
    return *this;
  }

  [[nodiscard]] const std::string& done() const { return bytes_; }

 private:
  std::endian order_;
  std::string bytes_;
};

std::string file_set(std::initializer_list<std::string> files) {
  std::string input;
  for (const std::string& file : files) input.append(file).append(next_file);
  return input;
}

std::string zlib_samples(std::size_t count) {
  return zlib_stream(Bytes().samples(count).done());
}

// 9 samples of int16, and 4 of float64 at half the rate.
std::string acq_file(std::uint32_t revision, bool compressed) {
  const bool modern = revision > 45;
  const std::endian order = modern ? std::endian::big : std::endian::little;
  Bytes file(order);
  file.u16(0).u32(revision).u32(2400).u16(2).up_to(16).number(2.0);
  file.up_to(modern ? 972 : 1936).u32(compressed ? 1 : 0).up_to(2400);
  for (const std::size_t divider : {1, 2}) {
    Bytes channel(order);
    channel.u32(252).u16(0).text("ECG").up_to(68).text("mV").up_to(88).u32(9 / divider);
    channel.number(0.5).number(1.0).up_to(modern ? 152 : 250).u16(divider).up_to(252);
    file.text(channel.done());
  }
  (modern ? file.u32(4) : file.u16(4).u16(0)).u16(2).u16(2).u16(8).u16(1);
  if (!compressed) file.samples(18 + 32);
  if (modern) {
    file.u32(0).u32(2).zeros(33).u32(5).zeros(6).text("apnd").zeros(16).u16(2).text("go");
    file.u32(4).zeros(58);
  } else {
    file.u32(0).u32(1).u32(4).zeros(6).u16(9).text("Segment 2").u8(0);
    file.text("\x44\x33\x22\x11").zeros(6 + 38);
  }
  if (!compressed) return file.done();
  for (const std::size_t bytes : {18, 32}) {
    const std::string stream = zlib_samples(bytes);
    file.zeros(52).u32(bytes).u32(stream.size()).text(stream);
  }
  return file.done();
}

Bytes& stamp(Bytes& file, std::size_t major, std::uint64_t value) {
  return major == 3 ? file.u64(value) : file.u32(value);
}

// Two channels, in packets with these time stamps.
std::string nsx_file(std::size_t major, std::size_t frames, std::initializer_list<int> stamps) {
  Bytes file;
  file.text(major == 3 ? "BRSMPGRP" : "NEURALCD").u8(major).u8(0).u32(314 + (2 * 66));
  file.up_to(286).u32(30).u32(30000).up_to(310).u32(2);
  for (const std::size_t number : {1, 2}) {
    file.text("CC").u16(number).text("elec").zeros(14).u16(0x8004).u16(0x7FFC).u16(0xE001);
    file.u16(0x1FFF).text("uV").zeros(34);
  }
  for (const int each : stamps) stamp(file.u8(1), major, each).u32(frames).samples(4 * frames);
  return file.done();
}

std::string nev_file(std::size_t major) {
  const std::size_t packet_bytes = major == 3 ? 24 : 20;
  Bytes file;
  file.text("NEURALEV").u8(major).up_to(12).u32(368).u32(packet_bytes).u32(30000).up_to(332).u32(1);
  file.text("NEUEVWAV").u16(1).u16(0).u16(250).up_to(368);
  stamp(file, major, 90).u16(0).u16(1).u16(7).zeros(10);
  stamp(file, major, 90000).u16(0xFFFF).zeros(6).text("comment!");
  stamp(file, major, 60).u16(0xFFFF).u8(1).zeros(5).u16('o').u16('k').zeros(4);
  return file.done();
}

// An amplifier channel, an auxiliary input and a digital line.
std::string rhd_header(std::size_t major) {
  Bytes file;
  const auto name = [&](std::string_view text) {
    file.u32(2 * text.size());
    for (const char letter : text) file.u16(letter);
  };
  file.u32(0xC6912702).u16(major).u16(3).number(20000.F).zeros(36).u32(UINT32_MAX).u32(0).u32(0);
  file.u16(major == 1 ? 1 : 0).u16(0);
  if (major > 1) name("n/a");
  file.u16(1);
  name("Port A");
  name("A");
  file.u16(1).u16(3).u16(1);
  for (const auto& [label, type] : {std::pair{"A-000", 0}, {"A-AUX1", 1}, {"DIN-02", 4}}) {
    name(label);
    name(label);
    file.u16(2).u16(0).u16(type).u16(1).zeros(20);
  }
  return file.done();
}

std::string rhd_stamps(std::size_t first, std::size_t count) {
  Bytes stamps;
  for (std::size_t i = 0; i < count; ++i) stamps.u32(first + i);
  return stamps.done();
}

// 5 frames of 2 channels of int16, in two chunks.
std::string mtscomp_files(char order, bool spatial) {
  const std::string first = zlib_samples(12);
  const std::string second = zlib_samples(8);
  return file_set(
      {fmt::format(
           R"({{"algorithm": "zlib", "chunk_bounds": [0, 3, 5], "chunk_offsets": [0, {}, {}],
        "chunk_order": "{}", "do_spatial_diff": {}, "do_time_diff": true, "dtype": "int16",
        "n_channels": 2, "sample_rate": 30000.0}})",
           first.size(), first.size() + second.size(), order, spatial),
       first + second,
       spatial ? "snsApLfSy=1,0,1\nimSampRate=30000\nimAiRangeMax=0.6\n~snsChanMap=(1)(AP0;0:0)("
                 "SY0;1:1)"
               : "snsMnMaXaDw=0,0,1,1\nniSampRate=30000\nniAiRangeMax=5\n"});
}

Bytes neuralynx_file(std::string_view fields) {
  Bytes file;
  file.text("######## Neuralynx Data File Header\r\n").text(fields).up_to(16384);
  return file;
}

// Records with these time stamps, of which the last is not full.
std::string ncs_file(std::string_view name, int rate, std::initializer_list<int> stamps) {
  Bytes file =
      neuralynx_file(fmt::format("-AcqEntName {}\r\n-SamplingFrequency {}\r\n-ADBitVolts "
                                 "0.00000003\r\n-InputInverted True\r\n",
                                 name, rate));
  for (const int each : stamps) {
    file.u64(each).u32(0).u32(rate).u32(each == *std::rbegin(stamps) ? 100 : 512).samples(1024);
  }
  return file.done();
}

std::string xdf_chunk(std::size_t tag, const Bytes& contents) {
  return Bytes().u8(4).u32(contents.done().size() + 2).u16(tag).text(contents.done()).done();
}

std::string xdf_header(std::size_t id, std::string_view format, int rate) {
  return xdf_chunk(
      2,
      Bytes().u32(id).text(fmt::format(
          "<info><name>s{}</name><type>EEG</type><channel_count>2</channel_count><nominal_srate>{}"
          "</nominal_srate><channel_format>{}</channel_format><desc><channels><channel><label>Cz"
          "</label><unit>microvolts</unit></channel></channels></desc></info>",
          id, rate, format)));
}

std::string xdf_file(std::string_view format, std::size_t value_bytes) {
  std::string file = "XDF:" + xdf_chunk(1, Bytes().text("<info/>")) + xdf_header(1, format, 10) +
                     xdf_header(2, "string", 0);
  for (const double time : {5.0, 5.3, 80.0}) {
    Bytes samples;
    samples.u32(1).u8(1).u8(3).u8(8).number(time).samples(2 * value_bytes);
    samples.u8(0).samples(2 * value_bytes).u8(0).samples(2 * value_bytes);
    file += xdf_chunk(3, samples) + xdf_chunk(4, Bytes().u32(1).number(time).number(time / 1000));
    file += xdf_chunk(
        3, Bytes().u32(2).u8(1).u8(1).u8(8).number(time).u8(1).u8(2).text("go").u8(1).u8(0));
    file += xdf_chunk(5, Bytes().u64(0x0F41F5CBDC46A543).u64(0xE4CB837346D50EB3));
  }
  return file + xdf_chunk(6, Bytes().u32(1).text("<info/>"));
}

}  // namespace

std::string zlib_stream(const std::string& content) {
  std::size_t low = 1;
  std::size_t high = 0;
  for (const char byte : content) {
    low = (low + static_cast<unsigned char>(byte)) % 65521;
    high = (high + low) % 65521;
  }
  return Bytes()
             .text("\x78\x01\x01")
             .u16(content.size())
             .u16(~content.size())
             .text(content)
             .done() +
         Bytes(std::endian::big).u16(high).u16(low).done();
}

std::vector<std::string> biopac_seeds() {
  std::vector<std::string> seeds = {acq_file(42, false), acq_file(132, false)};
#ifdef FIRTH_WITH_ZLIB
  seeds.insert(seeds.end(), {acq_file(42, true), acq_file(132, true)});
#endif
  return seeds;
}

std::vector<std::string> blackrock_seeds() {
  const std::string oldest =
      Bytes().text("NEURALSG").up_to(24).u32(30).u32(2).u32(1).u32(129).samples(20).done();
  return {file_set({oldest, nev_file(2)}), file_set({nsx_file(2, 4, {60, 90000, 30}), nev_file(2)}),
          file_set({nsx_file(3, 1, {0, 30, 60, 900, 930}), nev_file(3)})};
}

std::vector<std::string> intan_seeds() {
  const std::string old_block = Bytes().samples(2 * (60 + 15 + 1 + 60)).done();
  const std::string words = Bytes().samples(16).done();
  return {
      file_set({rhd_header(1) + rhd_stamps(0, 60) + old_block + rhd_stamps(99, 60) + old_block}),
      file_set({rhd_header(3), rhd_stamps(0, 6) + rhd_stamps(50, 2), words, words, words})};
}

std::vector<std::string> mtscomp_seeds() {
  return {mtscomp_files('F', false), mtscomp_files('C', true)};
}

std::vector<std::string> neuralynx_seeds() {
  const std::string events =
      neuralynx_file("").zeros(6).u64(2000).zeros(42).text("go").zeros(126).done();
  const std::string fast = ncs_file("CSC1", 32000, {1000, 17000, 90000});
  return {file_set({events, fast, ncs_file("CSC2", 32000, {1000, 17000, 90000})}),
          file_set({events, fast, ncs_file("LFP", 16000, {1100, 90000})})};
}

std::vector<std::string> xdf_seeds() {
  return {xdf_file("int8", 1), xdf_file("float32", 4), xdf_file("int64", 8)};
}

}  // namespace firth::fuzz
