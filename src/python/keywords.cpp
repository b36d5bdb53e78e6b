#include "keywords.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "firth/job_options.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

template <class T>
PlainValue plain_items(const std::vector<T>& items) {
  PlainList list;
  for (const T& item : items) list.push_back({item});
  return {std::move(list)};
}

PlainValue choice_from(const JobOption& option, nb::handle value) {
  const auto name = cast_keyword<std::string>(option.keyword, "a string", value);
  if (std::ranges::count(option.choices, name) > 0) return {name};
  const std::span choices(option.choices);
  throw InvalidArgument(fmt::format("{} must be '{}' or '{}', not {}", option.keyword,
                                    fmt::join(choices.first(choices.size() - 1), "', '"),
                                    choices.back(), nb::repr(value).c_str()));
}

PlainValue band_from(const JobOption& option, nb::handle value) {
  constexpr std::string_view wanted = "two frequencies, as in (1, 40)";
  const auto edges = cast_keyword<std::vector<double>>(option.keyword, wanted, value);
  if (edges.size() != 2) refuse_type(option.keyword, wanted, value);
  return plain_items(edges);
}

// A list, or one number for a list of one.
PlainValue numbers_from(const JobOption& option, nb::handle value) {
  std::vector<double> list;
  if (!nb::try_cast(value, list)) {
    list = {cast_keyword<double>(option.keyword, "a number or a list of them", value)};
  }
  return plain_items(list);
}

PlainValue value_from(const JobOption& option, nb::handle value) {
  const std::string& name = option.keyword;
  switch (option.type) {
    case OptionType::flag:
      return {cast_keyword<bool>(name, "True or False", value)};
    case OptionType::number:
      return {cast_keyword<double>(name, "a number", value)};
    case OptionType::count:
      return {cast_count(name, value)};
    case OptionType::choice:
      return choice_from(option, value);
    case OptionType::text:
      return {cast_keyword<std::string>(name, "a string", value)};
    case OptionType::path:
      return {cast_keyword<std::filesystem::path>(name, "a path", value)};
    case OptionType::band:
      return band_from(option, value);
    case OptionType::numbers:
      return numbers_from(option, value);
    case OptionType::names:
      return plain_items(cast_keyword<std::vector<std::string>>(name, "a list of names", value));
  }
  return {};
}

}  // namespace

OptionValues options_from(const nb::dict& keywords) {
  const std::span<const JobOption> table = job_options();
  OptionValues values;
  for (const auto [key, value] : keywords) {
    const auto option =
        std::ranges::find(table, nb::cast<std::string_view>(key), &JobOption::keyword);
    if (option != table.end() && !value.is_none()) option->set(values, value_from(*option, value));
  }
  return values;
}

nb::dict keyword_help() {
  nb::dict help;
  for (const JobOption& option : job_options()) {
    std::string line = fmt::format("{}.", option.help);
    if (!option.choices.empty())
      line += fmt::format(" One of {}.", fmt::join(option.choices, ", "));
    if (!option.default_text.empty()) line += fmt::format(" Default: {}.", option.default_text);
    help[option.keyword.c_str()] = line;
  }
  return help;
}

std::string spell_as_keyword(std::string_view name, std::string_view value) {
  const JobOption* const option = find_job_option(name);
  std::string keyword = option == nullptr ? std::string(name) : option->keyword;
  std::ranges::replace(keyword, '-', '_');
  if (option == nullptr) return fmt::format("{}={}", keyword, value);
  if (option->type == OptionType::flag) return keyword + "=True";
  if (value.empty() || option->type == OptionType::number || option->type == OptionType::count) {
    return fmt::format("{}={}", keyword, value);
  }
  if (option->type == OptionType::numbers) return fmt::format("{}=[{}]", keyword, value);
  if (option->type != OptionType::band) return fmt::format("{}='{}'", keyword, value);
  const std::size_t space = value.find(' ');
  return fmt::format("{}=({}, {})", keyword, value.substr(0, space), value.substr(space + 1));
}

}  // namespace firth::python
