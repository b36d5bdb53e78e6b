#include "formats/mtscomp/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/limits.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

class MtscompFields {
 public:
  explicit MtscompFields(const os::Path& path) : name_(path.string()) {
    constexpr std::size_t largest = 32U << 20U;
    constexpr std::size_t most_numbers = 1'000'000;  // Two for each chunk, which is usually 1 s.
    constexpr std::size_t most_others = 10'000;      // It also limits the depth.
    std::size_t numbers = 0;
    std::size_t others = 0;
    const auto count = [&](int /*depth*/, nlohmann::json::parse_event_t event,
                           const nlohmann::json& value) {
      if (event == nlohmann::json::parse_event_t::value && value.is_number()) {
        check_count(name_, ++numbers, "numbers", most_numbers);
      } else {
        check_count(name_, ++others, "keys, texts and brackets", most_others);
      }
      return true;
    };
    root_ = nlohmann::json::parse(read_whole(path, largest, "an mtscomp header"), count, false);
    if (!root_.is_object()) reject(name_, "is not an mtscomp header: it is not whole JSON");
  }

  [[nodiscard]] bool flag(const char* key) const {
    return field(key, &nlohmann::json::is_boolean, "true or false").get<bool>();
  }

  [[nodiscard]] std::string text(const char* key) const {
    return field(key, &nlohmann::json::is_string, "text").get<std::string>();
  }

  [[nodiscard]] double number(const char* key) const {
    return field(key, &nlohmann::json::is_number, "a number").get<double>();
  }

  [[nodiscard]] std::int64_t integer(const char* key) const {
    return field(key, &nlohmann::json::is_number_integer, "a whole number").get<std::int64_t>();
  }

  [[nodiscard]] std::vector<std::uint64_t> rising_from_zero(const char* key) const {
    const nlohmann::json& list = field(key, &nlohmann::json::is_array, "a list");
    std::vector<std::uint64_t> numbers;
    for (const nlohmann::json& each : list) {
      if (each.is_number_unsigned()) numbers.push_back(each.get<std::uint64_t>());
    }
    if (numbers.size() != list.size() || numbers.size() < 2 || numbers.front() != 0 ||
        std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end()) {
      reject(name_, fmt::format("{} should be whole numbers that rise from 0", key));
    }
    return numbers;
  }

 private:
  using Test = bool (nlohmann::json::*)() const noexcept;

  [[nodiscard]] const nlohmann::json& field(const char* key, Test is_right,
                                            std::string_view what) const {
    const auto found = root_.find(key);
    if (found == root_.end() || !std::invoke(is_right, *found)) {
      reject(name_, fmt::format("{} is missing or not {}", key, what));
    }
    return *found;
  }

  std::string name_;
  nlohmann::json root_;
};

SampleType mtscomp_type(std::string_view file, std::string_view name) try {
  return parse_sample_type(name);
} catch (const InvalidArgument&) {
  reject(file, fmt::format("has samples of type {}, and firth reads int16, uint16, int32, float32 "
                           "and float64",
                           excerpt(name)));
}

void check_mtscomp_chunks(std::string_view file, const MtscompHeader& header) {
  constexpr std::uint64_t largest_chunk = 128U << 20U;  // A chunk is held whole.
  if (header.offsets.size() != header.bounds.size()) {
    reject(file, "chunk_bounds and chunk_offsets differ in length");
  }
  const std::size_t frame_bytes = header.channels * size_of(header.type);
  for (std::size_t chunk = 0; chunk < header.chunks(); ++chunk) {
    const std::uint64_t frames = header.bounds[chunk + 1] - header.bounds[chunk];
    check_count(file, std::min(frames, largest_chunk) * frame_bytes, "bytes in a chunk",
                largest_chunk);
    if (header.range_of(chunk).is_possible()) continue;
    reject(file,
           fmt::format("is damaged: the {} bytes of chunk {} cannot hold {} frames",
                       with_commas(header.range_of(chunk).bytes), chunk, with_commas(frames)));
  }
}

}  // namespace

CompressedRange MtscompHeader::range_of(std::size_t chunk) const noexcept {
  return {offsets[chunk], offsets[chunk + 1] - offsets[chunk],
          (bounds[chunk + 1] - bounds[chunk]) * channels * size_of(type)};
}

MtscompHeader read_mtscomp_header(const os::Path& path) {
  const std::string name = path.string();
  const MtscompFields fields(path);
  if (const std::string algorithm = fields.text("algorithm"); algorithm != "zlib") {
    reject(name, fmt::format("the algorithm is {}, and firth knows only zlib", excerpt(algorithm)));
  }
  const std::string order = fields.text("chunk_order");
  if (order != "F" && order != "C") reject(name, "chunk_order is neither F nor C");
  check_channel_count(name, fields.integer("n_channels"));
  MtscompHeader header{.channels = static_cast<std::size_t>(fields.integer("n_channels")),
                       .rate = fields.number("sample_rate"),
                       .type = mtscomp_type(name, fields.text("dtype")),
                       .layout = order == "F" ? Layout::planar : Layout::interleaved,
                       .time_differences = fields.flag("do_time_diff"),
                       .channel_differences = fields.flag("do_spatial_diff")};
  header.bounds = fields.rising_from_zero("chunk_bounds");
  header.offsets = fields.rising_from_zero("chunk_offsets");
  if (header.rate <= 0) reject(name, "sample_rate is not above 0");
  check_mtscomp_chunks(name, header);
  return header;
}

}  // namespace firth::formats
