// Binding a row of the option table to the member that holds its value. The member's C++ type
// settles the option's type, so a row states only what a type cannot.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "firth/job_options.hpp"
#include "pipeline/plain.hpp"

namespace firth::pipeline {

/// How a member of type T becomes an option's value, and back.
template <class T>
struct OptionCodec;

template <class T, OptionType Type, class Held = T>
struct ScalarCodec {
  static constexpr OptionType type = Type;
  static T read(const PlainValue& value) { return std::get<Held>(value.content); }
  static PlainValue write(const T& value) { return plain(value); }
};

template <class T, OptionType Type>
struct ListCodec {
  static constexpr OptionType type = Type;
  static std::vector<T> read(const PlainValue& value) {
    if constexpr (std::same_as<T, double>) {
      if (const auto* const row = std::get_if<std::vector<double>>(&value.content)) return *row;
    }
    std::vector<T> items;
    for (const PlainValue& item : std::get<PlainList>(value.content)) {
      items.push_back(std::get<T>(item.content));
    }
    return items;
  }
  static PlainValue write(const std::vector<T>& items) { return plain(items); }
};

template <>
struct OptionCodec<bool> : ScalarCodec<bool, OptionType::flag> {};
template <>
struct OptionCodec<double> : ScalarCodec<double, OptionType::number> {};
template <>
struct OptionCodec<std::size_t> : ScalarCodec<std::size_t, OptionType::count, std::uint64_t> {};
template <>
struct OptionCodec<std::string> : ScalarCodec<std::string, OptionType::text> {};
template <>
struct OptionCodec<std::filesystem::path> : ScalarCodec<std::filesystem::path, OptionType::path> {};
template <>
struct OptionCodec<std::vector<double>> : ListCodec<double, OptionType::numbers> {};
template <>
struct OptionCodec<std::vector<std::string>> : ListCodec<std::string, OptionType::names> {};

template <>
struct OptionCodec<Band> {
  static constexpr OptionType type = OptionType::band;
  static Band read(const PlainValue& value) {
    const std::vector<double> edges = OptionCodec<std::vector<double>>::read(value);
    return {edges.at(0), edges.at(1)};
  }
  static PlainValue write(Band band) { return plain(std::vector{band.low, band.high}); }
};

template <>
struct OptionCodec<Overwrite> {
  static constexpr OptionType type = OptionType::flag;
  static Overwrite read(const PlainValue& value) {
    return std::get<bool>(value.content) ? Overwrite::replace : Overwrite::refuse;
  }
  static PlainValue write(Overwrite overwrite) { return plain(overwrite == Overwrite::replace); }
};

/// The numbers of an option that takes an array. A flat list is one row.
[[nodiscard]] std::vector<std::vector<double>> rows_of(const PlainValue& array);

/// The codecs of arrays are in arrays.cpp. They throw InvalidArgument for numbers that do not suit.
template <>
struct OptionCodec<Taps> {
  static constexpr OptionType type = OptionType::path;
  static Taps read(const PlainValue& array);
  static PlainValue write(const Taps& taps);
};

template <>
struct OptionCodec<Sections> {
  static constexpr OptionType type = OptionType::path;
  static Sections read(const PlainValue& array);
  static PlainValue write(const Sections& sections);
};

template <>
struct OptionCodec<ChannelMatrix> {
  static constexpr OptionType type = OptionType::path;
  static ChannelMatrix read(const PlainValue& array);
  static PlainValue write(const ChannelMatrix& matrix);
};

/// T, or what it holds if it is a std::optional.
template <class T>
struct WithoutOptional : std::type_identity<T> {};
template <class T>
struct WithoutOptional<std::optional<T>> : std::type_identity<T> {};

/// The member of OptionValues that `Members` lead to, each within the one before.
template <auto... Members>
struct MemberPath {
  template <class Values>
  static auto& in(Values& values) {
    return (values.*....*Members);
  }

  using Member = std::remove_reference_t<decltype(in(std::declval<OptionValues&>()))>;
  using Value = WithoutOptional<Member>::type;

  /// Its value, unless that is the default.
  static std::optional<Value> if_set(const OptionValues& values) {
    static const OptionValues untouched;
    if (in(values) == in(untouched)) return std::nullopt;
    return in(values);
  }
};

/// The type and accessors of an option that is held in one member.
template <auto... Members>
[[nodiscard]] JobOption member(std::string_view placeholder = {}) {
  using Path = MemberPath<Members...>;
  using Codec = OptionCodec<typename Path::Value>;
  return {.type = Codec::type,
          .placeholder = placeholder,
          .set = [](OptionValues& values,
                    const PlainValue& value) { Path::in(values) = Codec::read(value); },
          .get =
              [](const OptionValues& values) {
                const auto value = Path::if_set(values);
                return value ? std::optional(Codec::write(*value)) : std::nullopt;
              }};
}

/// The same for a step's coefficients, which are in the file that one member names, or else in
/// another member.
template <auto File, auto Array>
[[nodiscard]] JobOption file_or_array(std::string_view placeholder) {
  const JobOption file = member<&OptionValues::step, File>(placeholder);
  const JobOption array = member<&OptionValues::step, Array>();
  JobOption option = file;
  option.takes_array = true;
  option.set = [=](OptionValues& values, const PlainValue& value) {
    (std::holds_alternative<std::filesystem::path>(value.content) ? file : array)
        .set(values, value);
  };
  option.get = [=](const OptionValues& values) {
    return ((values.step.*File).empty() ? array : file).get(values);
  };
  return option;
}

/// The same for a member that is an enumeration, with a name for each of its values in order.
template <auto... Members>
[[nodiscard]] JobOption choice(const std::vector<std::string_view>& names) {
  using Path = MemberPath<Members...>;
  return {.type = OptionType::choice,
          .choices = names,
          .set =
              [names](OptionValues& values, const PlainValue& value) {
                const auto found = std::ranges::find(names, std::get<std::string>(value.content));
                Path::in(values) = static_cast<Path::Value>(found - names.begin());
              },
          .get =
              [names](const OptionValues& values) {
                const auto value = Path::if_set(values);
                return value ? std::optional(plain(names.at(static_cast<std::size_t>(*value))))
                             : std::nullopt;
              }};
}

}  // namespace firth::pipeline
