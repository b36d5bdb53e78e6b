// How the options of a step's windows are spelt.
#pragma once

#include <fmt/core.h>

#include <vector>

#include "base/option_name.hpp"
#include "pipeline/options/field.hpp"

namespace firth::pipeline {

template <>
struct OptionCodec<Every> {
  static constexpr OptionType type = OptionType::numbers;

  static Every read(const PlainValue& value) {
    const std::vector<double> seconds = OptionCodec<std::vector<double>>::read(value);
    if (seconds.size() == 1) return {seconds.front()};
    if (seconds.size() == 2) return {seconds.front(), seconds.back()};
    throw InvalidArgument(fmt::format("give a window's seconds, and perhaps a hop's, as in {}",
                                      option_name("every", "1,0.25")));
  }

  static PlainValue write(Every every) {
    return plain(every.hop ? std::vector{every.seconds, *every.hop} : std::vector{every.seconds});
  }
};

template <>
struct OptionCodec<std::vector<Band>> {
  static constexpr OptionType type = OptionType::bands;

  static std::vector<Band> read(const PlainValue& value) {
    std::vector<Band> bands;
    for (const PlainValue& band : std::get<PlainList>(value.content)) {
      bands.push_back(OptionCodec<Band>::read(band));
    }
    return bands;
  }

  static PlainValue write(const std::vector<Band>& bands) {
    return plain_list(bands, OptionCodec<Band>::write);
  }
};

}  // namespace firth::pipeline
