// An option's value from the words of a command line, and back.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/job_options.hpp"
#include "formats/parsing.hpp"
#include "pipeline/plain.hpp"

namespace firth {
namespace pipeline {
namespace {

[[noreturn]] void refuse_word(const JobOption& option, std::string_view problem) {
  throw InvalidArgument(fmt::format("{}: {}", option_name(option.name), problem));
}

PlainValue parse_number(const JobOption& option, std::string_view word) {
  const std::optional<double> number = formats::to_number(word);
  if (!number || !std::isfinite(*number)) {
    refuse_word(option, fmt::format("'{}' is not a number", word));
  }
  return {*number};
}

// As in "8-12". A number may have a minus sign of its own, as in "1e-2-4".
PlainValue parse_band(const JobOption& option, std::string_view word) {
  for (std::size_t at = word.find('-'); at != std::string_view::npos; at = word.find('-', at + 1)) {
    const std::optional<double> low = formats::to_number(word.substr(0, at));
    const std::optional<double> high = formats::to_number(word.substr(at + 1));
    if (low && high) return plain(std::vector{*low, *high});
  }
  refuse_word(option, fmt::format("'{}' is not a band in Hz, as in 8-12", word));
}

PlainValue parse_count(const JobOption& option, std::string_view word) {
  const std::optional<std::int64_t> count = formats::to_integer(word);
  if (!count || *count < 1) {
    refuse_word(option, fmt::format("'{}' is not a whole number of at least 1", word));
  }
  return {static_cast<std::uint64_t>(*count)};
}

PlainValue parse_choice(const JobOption& option, std::string_view word) {
  if (std::ranges::count(option.choices, word) == 0) {
    refuse_word(option, fmt::format("'{}' is not one of {}", word, fmt::join(option.choices, "|")));
  }
  return plain(word);
}

PlainValue parse_name(const JobOption& option, std::string_view word) {
  if (word.empty()) refuse_word(option, "the list has an empty item");
  return plain(word);
}

// A number has the fewest digits that read back as the same value.
std::string word_of(const PlainValue& value) {
  if (const auto* const number = std::get_if<double>(&value.content))
    return fmt::to_string(*number);
  if (const auto* const count = std::get_if<std::uint64_t>(&value.content)) {
    return fmt::to_string(*count);
  }
  if (const auto* const path = std::get_if<std::filesystem::path>(&value.content)) {
    return path->string();
  }
  if (const auto* const band = std::get_if<PlainList>(&value.content)) {
    return word_of(band->front()) + '-' + word_of(band->back());
  }
  return std::get<std::string>(value.content);
}

std::vector<std::string> words_of(OptionType type, const PlainValue& value) {
  if (type == OptionType::flag) return {};
  const auto* const list = std::get_if<PlainList>(&value.content);
  if (list == nullptr) return {word_of(value)};
  if (type == OptionType::path) return {"<array>"};
  std::vector<std::string> words;
  std::ranges::transform(*list, std::back_inserter(words), word_of);
  if (type == OptionType::band) return words;
  return {fmt::to_string(fmt::join(words, ","))};
}

// Calls `visit(option, value)` for each option of `scope` that is set.
template <class Visit>
void visit_options(const OptionValues& values, OptionScope scope, const Visit& visit) {
  for (const JobOption& option : job_options()) {
    if (option.scope != scope) continue;
    if (std::optional<PlainValue> value = option.get(values)) visit(option, std::move(*value));
  }
}

void add_keywords(const OptionValues& values, OptionScope scope, PlainObject& keywords) {
  visit_options(values, scope, [&](const JobOption& option, PlainValue value) {
    keywords.push_back({option.keyword, std::move(value)});
  });
}

PlainObject output_keywords(const JobOutput& output) {
  const auto plain_step = [](const JobStep& step) { return PlainValue{step_keywords(step)}; };
  PlainObject keywords = output.steps.size() == 1
                             ? step_keywords(output.steps.front())
                             : PlainObject{{"steps", plain_list(output.steps, plain_step)}};
  add_keywords({.output = output}, OptionScope::output, keywords);
  return keywords;
}

void add_arguments(const OptionValues& values, OptionScope scope,
                   std::vector<std::string>& arguments) {
  visit_options(values, scope, [&](const JobOption& option, const PlainValue& value) {
    arguments.push_back(fmt::format("--{}", option.name));
    for (std::string& word : words_of(option.type, value)) {
      if (word.starts_with('@')) {
        arguments.back() += '=' + word;
      } else {
        arguments.push_back(std::move(word));
      }
    }
  });
}

// So that it is not taken for an option, or for a file of words.
std::string file_argument(const std::filesystem::path& path) {
  const std::string name = path.string();
  return name != "-" && (name.starts_with('-') || name.starts_with('@')) ? "./" + name : name;
}

}  // namespace
}  // namespace pipeline

PlainValue parse_option(const JobOption& option, std::span<const std::string> words) {
  if (option.type == OptionType::flag) return {true};
  const std::string& word = words.front();
  // An unset shell variable must not pass for an option that was left out.
  if (word.empty()) pipeline::refuse_word(option, "the value is empty");
  const auto number = std::bind_front(pipeline::parse_number, std::cref(option));
  const auto name = std::bind_front(pipeline::parse_name, std::cref(option));
  switch (option.type) {
    case OptionType::number:
      return number(word);
    case OptionType::count:
      return pipeline::parse_count(option, word);
    case OptionType::choice:
      return pipeline::parse_choice(option, word);
    case OptionType::path:
      return {std::filesystem::path(word)};
    case OptionType::band:
      return pipeline::plain_list(words, number);
    case OptionType::numbers:
      return pipeline::plain_list(split(word, ','), number);
    case OptionType::bands:
      return pipeline::plain_list(split(word, ','),
                                  std::bind_front(pipeline::parse_band, std::cref(option)));
    case OptionType::names:
      return pipeline::plain_list(split(word, ','), name);
    default:
      return {word};
  }
}

PlainObject step_keywords(const JobStep& step) {
  PlainObject keywords;
  pipeline::add_keywords({step}, OptionScope::step, keywords);
  return keywords;
}

PlainObject job_keywords(const FilterFileOptions& job) {
  PlainObject keywords = pipeline::output_keywords(outputs_of({}, job).front());
  pipeline::add_keywords({.job = job}, OptionScope::job, keywords);
  const auto plain_output = [](const JobOutput& output) {
    PlainObject own = pipeline::output_keywords(output);
    own.insert(own.begin(), {"output", {output.path}});
    return PlainValue{std::move(own)};
  };
  if (!job.joined.empty()) keywords.push_back({"join", pipeline::plain(job.joined)});
  if (!job.also.empty()) keywords.push_back({"also", pipeline::plain_list(job.also, plain_output)});
  return keywords;
}

std::vector<std::string> job_arguments(const std::filesystem::path& in,
                                       const std::filesystem::path& out,
                                       const FilterFileOptions& job) {
  std::vector<std::string> arguments = {job.only_convert ? "convert" : "filter",
                                        pipeline::file_argument(in)};
  for (const auto& other : job.joined) arguments.push_back(pipeline::file_argument(other));
  const std::size_t before_outputs = arguments.size();
  for (const JobOutput& output : outputs_of(out, job)) {
    if (arguments.size() > before_outputs) arguments.emplace_back("--also");
    arguments.push_back(pipeline::file_argument(output.path));
    for (const JobStep& step : output.steps) {
      if (&step != &output.steps.front()) arguments.emplace_back("--then");
      pipeline::add_arguments({step}, OptionScope::step, arguments);
    }
    pipeline::add_arguments({.output = output}, OptionScope::output, arguments);
  }
  if (!job.joined.empty()) arguments.emplace_back("--join");
  pipeline::add_arguments({.job = job}, OptionScope::job, arguments);
  return arguments;
}

}  // namespace firth
