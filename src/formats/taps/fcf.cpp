// Filter Designer's coefficient file: '%' comments that describe the filter, then labelled lists.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/forms.hpp"
#include "formats/taps/words.hpp"

namespace firth::formats {
namespace {

using FcfSettings = std::map<std::string, std::string>;  // In lower case.

struct FcfList {
  std::string label;  // In lower case.
  std::string_view line;
  std::vector<std::string_view> words{};
};

// Hexadecimal and binary words are the bits of the filter's own arithmetic.
class FcfNumbers {
 public:
  FcfNumbers(FcfSettings& settings, std::string_view first_word) {
    const std::string& format = settings["coefficient format"];
    const bool looks_hexadecimal = first_word.size() == 16 && to_bits(first_word, 16);
    if (format.starts_with("hex") || (format.empty() && looks_hexadecimal)) radix_ = 16;
    if (format.starts_with("bin")) radix_ = 2;

    // "s16,15 -> [-1 1)" is a signed word of 16 bits, of which 15 are after the point.
    const std::vector<std::string_view> sizes = words_of(settings["numerator"], "su, ");
    fixed_ = settings["arithmetic"] == "fixed";
    signed_ = settings["numerator"].starts_with('s');
    if (sizes.size() >= 2) {
      width_ = to_integer(sizes[0]).value_or(0);
      fraction_ = to_integer(sizes[1]);
    }
  }

  [[nodiscard]] std::optional<double> read(std::string_view word) const {
    if (radix_ == 10) return to_number(word);
    const std::optional<std::uint64_t> bits = to_bits(word, radix_);
    if (!bits) return std::nullopt;
    if (fixed_) return read_fixed(*bits);
    const std::size_t width = word.size() * (radix_ == 16 ? 4 : 1);
    if (width == 64) return std::bit_cast<double>(*bits);
    if (width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(*bits));
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<double> read_fixed(std::uint64_t bits) const {
    const std::optional<double> word = from_twos_complement(bits, width_);
    if (!word || !fraction_) return std::nullopt;
    return (signed_ ? *word : static_cast<double>(bits)) *
           std::exp2(-static_cast<double>(*fraction_));
  }

  int radix_ = 10;
  bool fixed_ = false;
  bool signed_ = true;
  std::int64_t width_ = 0;
  std::optional<std::int64_t> fraction_;
};

const FcfList& numerator_of(const std::vector<FcfList>& lists, const TapsSource& source) {
  const std::string& file = source.file();
  const FcfList* numerator = nullptr;
  for (const FcfList& list : lists) {
    if (list.label != "numerator" || numerator != nullptr) {
      source.reject(list.line,
                    fmt::format("there is a list {} where one 'Numerator:' should be all; export a "
                                "direct-form FIR filter of one stage",
                                excerpt(list.label)));
    }
    numerator = &list;
  }
  if (numerator == nullptr || numerator->words.empty()) reject(file, "there are no taps in it");
  return *numerator;
}

Matrix fcf_numbers(const FcfList& list, FcfSettings& settings, const TapsSource& source) {
  const FcfNumbers numbers(settings, list.words.front());
  Matrix matrix{1};
  for (const std::string_view word : list.words) {
    const std::optional<double> number = numbers.read(word);
    if (!number) {
      source.reject(word,
                    fmt::format("{} is not a number in the format that its comments give; export "
                                "the filter as decimal",
                                excerpt(word)));
    }
    matrix.values.push_back(*number);
  }
  return matrix;
}

// Each list becomes the variable that Filter Designer would export it as.
std::vector<TapsVariable> recursive_variables(const std::vector<FcfList>& lists,
                                              FcfSettings& settings, const TapsSource& source) {
  if (settings["arithmetic"] == "fixed" && !settings["coefficient format"].starts_with("dec")) {
    reject(source.file(), "holds fixed-point words; export the filter as decimal");
  }
  std::map<std::string, std::string> unused{
      {"numerator", "Num"}, {"denominator", "Den"}, {"sos matrix", "SOS"}, {"scale values", "G"}};
  std::vector<TapsVariable> variables;
  for (const FcfList& list : lists) {
    const auto name = unused.extract(list.label);
    if (name.empty() || list.words.empty()) {
      source.reject(list.line,
                    fmt::format("the list {} is empty or out of place; export the filter as one "
                                "SOS matrix, or as one numerator and denominator",
                                excerpt(list.label)));
    }
    Matrix matrix = fcf_numbers(list, settings, source);
    if (name.mapped() == "SOS" && list.words.size() % 6 == 0) matrix.rows = list.words.size() / 6;
    variables.push_back({name.mapped(), std::move(matrix)});
  }
  return variables;
}

// Other programs write the labels of b and a without a colon, or on the line of their numbers.
void add_fcf_line(std::string_view line, std::vector<FcfList>& lists) {
  const std::string_view first = line.substr(0, line.find_first_of(": \t"));
  if (line.ends_with(':')) {
    lists.push_back({lower_case(trim(line.substr(0, line.size() - 1))), line});
    return;
  }
  if (lower_case(first) == "numerator" || lower_case(first) == "denominator") {
    lists.push_back({lower_case(first), line});
    line.remove_prefix(std::min(line.find_first_not_of(": \t", first.size()), line.size()));
  }
  if (lists.empty()) lists.push_back({"numerator", line});
  for (const std::string_view word : words_of(line, " \t")) lists.back().words.push_back(word);
}

}  // namespace

TapsContents parse_fcf(const TapsSource& source) {
  FcfSettings settings;
  std::string comments;
  std::vector<FcfList> lists;
  for (const std::string_view line : words_of(source.text(), "\n")) {
    if (line.starts_with('%')) {
      const auto [key, value] = setting_of(line.substr(1));
      settings.emplace(lower_case(key), lower_case(value));
      comments.append(line).push_back('\n');
    } else {
      add_fcf_line(line, lists);
      check_variable_count(lists.size(), source, line);
    }
  }
  if (settings.contains("discrete-time iir filter (real)")) source.found_iir("its comments say so");
  for (const FcfList& list : lists) {
    if (list.label == "denominator") source.found_iir("it has a denominator");
    if (list.label == "sos matrix") source.found_iir("it has second-order sections");
  }
  if (source.wanted() == FilterKind::recursive) {
    return {recursive_variables(lists, settings, source), rate_in_comments(comments)};
  }

  const FcfList& numerator = numerator_of(lists, source);
  const std::vector<std::string_view>& words = numerator.words;
  Matrix matrix = fcf_numbers(numerator, settings, source);
  const std::optional<std::int64_t> length = to_integer(settings["filter length"]);
  if (length && std::cmp_not_equal(*length, words.size())) {
    source.reject(words.back(),
                  fmt::format("its Filter Length is {}, but it has {} taps; is the file cut off?",
                              *length, words.size()));
  }
  return {{{"Numerator", std::move(matrix)}}, rate_in_comments(comments)};
}

}  // namespace firth::formats
