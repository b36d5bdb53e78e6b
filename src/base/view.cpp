#include "firth/view.hpp"

#include <fmt/core.h>

#include <array>

#include "firth/error.hpp"

namespace firth {
namespace {

// In the order of SampleType.
constexpr std::array<std::string_view, 5> sample_type_names = {"int16", "uint16", "int32",
                                                               "float32", "float64"};

}  // namespace

std::string_view name_of(SampleType type) noexcept {
  return sample_type_names[static_cast<std::size_t>(type)];
}

SampleType parse_sample_type(std::string_view name) {
  for (std::size_t i = 0; i < sample_type_names.size(); ++i) {
    if (sample_type_names[i] == name) return static_cast<SampleType>(i);
  }
  throw InvalidArgument(
      fmt::format("'{}' is not a sample type; use int16, uint16, int32, float32 or float64", name));
}

std::size_t detail::whole_frames(std::size_t samples, std::size_t channels) {
  if (channels == 0) throw InvalidArgument("a view needs at least one channel");
  if (samples % channels != 0) {
    throw InvalidArgument(
        fmt::format("{} samples is not a whole number of {}-channel frames ({} left over)", samples,
                    channels, samples % channels));
  }
  return samples / channels;
}

}  // namespace firth
