#include "keywords.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <span>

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

// One number is a list of one.
PlainValue numbers_from(const JobOption& option, nb::handle value) {
  const bool is_band = option.type == OptionType::band;
  const auto* wanted = is_band ? "two frequencies, as in (1, 40)" : "a number or a list of them";
  std::vector<double> list;
  if (!nb::try_cast(value, list)) list = {cast_keyword<double>(option.keyword, wanted, value)};
  if (is_band && list.size() != 2) refuse_type(option.keyword, wanted, value);
  return {list};
}

// One band is a list of one.
PlainValue bands_from(const JobOption& option, nb::handle value) {
  constexpr std::string_view wanted = "a list of bands, as in [(8, 12), (13, 30)]";
  std::vector<std::vector<double>> bands;
  if (!nb::try_cast(value, bands)) {
    bands = {cast_keyword<std::vector<double>>(option.keyword, wanted, value)};
  }
  for (const std::vector<double>& edges : bands) {
    if (edges.size() != 2) refuse_type(option.keyword, wanted, value);
  }
  return plain_items(bands);
}

// A row of numbers, or a list of rows. An array is copied as a whole, since it may be large.
PlainValue array_from(const JobOption& option, nb::handle value) {
  std::vector<std::vector<double>> rows;
  if (nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu> array;
      nb::try_cast(value, array)) {
    for (std::size_t i = 0; i < array.size(); i += array.shape(1)) {
      rows.emplace_back(array.data() + i, array.data() + i + array.shape(1));
    }
    return plain_items(rows);
  }
  if (nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu> row;
      nb::try_cast(value, row)) {
    return {std::vector(row.data(), row.data() + row.size())};
  }
  // NumPy's own complex scalars would pass for their real parts.
  const nb::object list = nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
  if (nb::try_cast(list, rows)) return plain_items(rows);
  if (std::vector<double> row; nb::try_cast(list, row)) return {row};
  refuse_type(option.keyword, "a path, or real numbers in one or more rows", value);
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
      if (std::filesystem::path path; nb::try_cast(value, path)) return {path};
      if (!option.takes_array) refuse_type(name, "a path", value);
      return array_from(option, value);
    case OptionType::band:
    case OptionType::numbers:
      return numbers_from(option, value);
    case OptionType::bands:
      return bands_from(option, value);
    case OptionType::names:
      // A Step gives a reference such as "median" back as one word.
      if (std::string word; nb::try_cast(value, word)) return plain_items(std::vector{word});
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

std::vector<JobStep> steps_from(nb::handle steps) {
  std::vector<JobStep> list;
  for (const nb::handle step : steps) list.push_back(options_from(nb::cast<nb::dict>(step)).step);
  return list;
}

nb::dict describe_options() {
  nb::dict options;
  for (const JobOption& option : job_options()) {
    std::string line = fmt::format("{}.", option.help);
    if (!option.choices.empty())
      line += fmt::format(" One of {}.", fmt::join(option.choices, ", "));
    if (!option.default_text.empty()) line += fmt::format(" Default: {}.", option.default_text);
    options[option.keyword.c_str()] =
        nb::make_tuple(std::array{"step", "output", "job"}[static_cast<std::size_t>(option.scope)],
                       option.type == OptionType::names, line);
  }
  return options;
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
