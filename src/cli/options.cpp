#include "options.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace firth::cli {

using Values = std::span<const std::string>;

void Options::heading(std::string title) {
  heading_ = std::move(title);
}

void Options::custom(std::string name, std::string values, std::function<void(Values)> store,
                     std::string help) {
  options_.push_back(
      {std::move(name), std::move(values), std::move(help), heading_, std::move(store)});
}

void Options::argument(std::string name, std::string& target, std::string help) {
  text(std::move(name), "", target, std::move(help));
}

void Options::rest(std::string name, std::vector<std::string>& target, std::string help) {
  const auto store = [&target](Values values) {
    if (std::find(values.begin(), values.end(), "") != values.end()) {
      throw UsageError("the value is empty");
    }
    target.assign(values.begin(), values.end());
  };
  custom(std::move(name), "", store, std::move(help));
  options_.back().takes_the_rest = true;
}

void Options::flag(std::string name, bool& target, std::string help) {
  custom(std::move(name), "", [&target](Values /*none*/) { target = true; }, std::move(help));
}

void Options::text(std::string name, std::string value, std::string& target, std::string help) {
  const auto store = [&target](Values values) {
    // An unset shell variable must not pass for an option that was left out.
    if (values[0].empty()) throw UsageError("the value is empty");
    target = values[0];
  };
  custom(std::move(name), std::move(value), store, std::move(help));
}

void Options::number(std::string name, std::string value, std::optional<double>& target,
                     std::string help) {
  const auto store = [&target](Values values) { target = parse_number(values[0]); };
  custom(std::move(name), std::move(value), store, std::move(help));
}

void Options::count(std::string name, std::string value, std::size_t& target, std::string help) {
  const auto store = [&target](Values values) { target = parse_count(values[0]); };
  custom(std::move(name), std::move(value), store, std::move(help));
}

void Options::choice(std::string name, std::vector<std::string> words,
                     std::function<void(std::size_t)> store, std::string help) {
  std::string all;
  for (const std::string& word : words) all += (all.empty() ? "" : "|") + word;
  auto find = [all, words = std::move(words), store = std::move(store)](Values values) {
    const auto word = std::find(words.begin(), words.end(), values[0]);
    if (word == words.end()) throw UsageError(fmt::format("'{}' is not one of {}", values[0], all));
    store(word - words.begin());
  };
  custom(std::move(name), all, std::move(find), std::move(help));
}

double parse_number(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(number)) {
    throw UsageError(fmt::format("'{}' is not a number", text));
  }
  return number;
}

std::vector<double> parse_numbers(std::string_view text) {
  std::vector<double> numbers;
  for (std::size_t comma = 0; (comma = text.find(',')) != std::string_view::npos;) {
    numbers.push_back(parse_number(text.substr(0, comma)));
    text.remove_prefix(comma + 1);
  }
  numbers.push_back(parse_number(text));
  return numbers;
}

std::size_t parse_count(std::string_view text) {
  std::size_t count = 0;
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, count);
  if (result.ec != std::errc() || result.ptr != end || count == 0) {
    throw UsageError(fmt::format("'{}' is not a whole number of at least 1", text));
  }
  return count;
}

}  // namespace firth::cli
