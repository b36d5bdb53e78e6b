// The options that work across channels, where a member's type alone does not say how to spell it.
#pragma once

#include <fmt/core.h>

#include <string>
#include <variant>
#include <vector>

#include "base/option_name.hpp"
#include "pipeline/options/field.hpp"

namespace firth::pipeline {

/// One of a few words, or else a list of channels.
template <>
struct OptionCodec<ReferenceTo> {
  using Names = std::vector<std::string>;
  static constexpr OptionType type = OptionType::names;

  static ReferenceTo read(const PlainValue& value) {
    Names names = OptionCodec<Names>::read(value);
    const std::string word = names.size() == 1 ? names.front() : "";
    if (word == "median") return Statistic::median;
    if (word == "mean" || word == "average") return Statistic::mean;
    if (word == "local") return LocalMean{};
    return names;
  }

  static PlainValue write(const ReferenceTo& reference) {
    if (const auto* const names = std::get_if<Names>(&reference)) return plain(*names);
    if (std::holds_alternative<LocalMean>(reference)) return plain("local");
    return plain(std::get<Statistic>(reference) == Statistic::median ? "median" : "mean");
  }
};

template <>
struct OptionCodec<Ring> {
  static constexpr OptionType type = OptionType::numbers;

  static Ring read(const PlainValue& value) {
    const std::vector<double> radii = OptionCodec<std::vector<double>>::read(value);
    if (radii.size() == 2) return {radii.front(), radii.back()};
    throw InvalidArgument(
        fmt::format("a ring has two radii, as in {}", option_name("radius", "40,140")));
  }

  static PlainValue write(Ring ring) { return plain(std::vector{ring.inner, ring.outer}); }
};

template <>
struct OptionCodec<std::vector<BipolarPair>> {
  static constexpr OptionType type = OptionType::names;

  /// The colon of "index:3" is not the one between the two.
  static std::vector<BipolarPair> read(const PlainValue& value) {
    constexpr std::string_view by_index = "index:";
    std::vector<BipolarPair> pairs;
    for (const std::string& item : OptionCodec<std::vector<std::string>>::read(value)) {
      const std::size_t colon = item.find(':', item.starts_with(by_index) ? by_index.size() : 0);
      if (colon == std::string::npos || colon == 0 || colon + 1 == item.size()) {
        throw InvalidArgument(fmt::format("'{}' is not a pair of channels, as in {}", item,
                                          option_name("bipolar", "C3:M2")));
      }
      pairs.push_back({item.substr(0, colon), item.substr(colon + 1)});
    }
    return pairs;
  }

  static PlainValue write(const std::vector<BipolarPair>& pairs) {
    return plain_list(
        pairs, [](const BipolarPair& pair) { return plain(pair.anode + ':' + pair.cathode); });
  }
};

}  // namespace firth::pipeline
