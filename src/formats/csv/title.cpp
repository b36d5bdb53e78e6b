#include "formats/csv/title.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "base/text.hpp"

namespace firth::formats {
namespace {

using Meaning = TitleNumber::Meaning;

// The words before a number, in lower case.
class TitleKey {
 public:
  explicit TitleKey(std::string_view text) {
    constexpr std::size_t longest = 48;
    // A tag such as "eeg_" in "sampling rate:eeg_128" belongs to the number.
    if (text.ends_with('_')) {
      do {
        text.remove_suffix(1);
      } while (!text.empty() && is_letter(text.back()));
    }
    std::string letters = lower_case(text.substr(text.size() - std::min(text.size(), longest)));
    std::ranges::replace_if(letters, [](char letter) { return !is_letter(letter); }, ' ');
    for (const std::string_view word : split(letters, ' ')) {
      if (!word.empty()) words_.emplace_back(word);
    }
    if (words_.size() > 1 && (words_.back().ends_with("hz") || seconds_in(words_.back()))) {
      unit_ = words_.back();
      words_.pop_back();
    }
    for (const std::string& word : words_) joined_ += word;
  }

  /// As in "Sample rate (kHz):".
  [[nodiscard]] const std::string& unit() const noexcept { return unit_; }

  [[nodiscard]] bool is_empty() const noexcept { return words_.empty(); }

  [[nodiscard]] bool names_rate() const {
    return joined_ == "rate" || (!words_.empty() && words_.back() == "fs") ||
           ends_with({"samplerate", "samplingrate", "samplefrequency", "samplingfrequency",
                      "samplingfreq", "sfreq", "srate", "abtastrate", "abtastfrequenz", "messrate",
                      "chantillonnage", "demuestreo"});
  }

  [[nodiscard]] bool names_period() const {
    return joined_ == "interval" || joined_ == "dt" ||
           ends_with({"sampleinterval", "samplinginterval", "sampleperiod", "samplingperiod"});
  }

  [[nodiscard]] bool names_samples() const { return ends_with({"samples", "points"}); }

 private:
  [[nodiscard]] bool ends_with(std::initializer_list<std::string_view> endings) const {
    return std::ranges::any_of(endings, [&](auto ending) { return joined_.ends_with(ending); });
  }

  std::vector<std::string> words_;
  std::string joined_;
  std::string unit_;
};

// The word after a number, in lower case, with any "/sample".
std::string unit_at_start(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  const auto* const end = std::ranges::find_if(text, [](char letter) {
    return !is_letter(letter) && letter != '/' && static_cast<unsigned char>(letter) < 0x80;
  });
  return plain_unit({text.begin(), end});
}

std::optional<double> hertz_in(std::string_view unit) {
  if (unit == "khz") return 1000;
  const bool hertz =
      unit == "hz" || unit == "hertz" || unit == "sps" || unit.starts_with("samples/s");
  return hertz ? std::optional(1.0) : std::nullopt;
}

// The number that `text` starts with. A comma belongs to it unless it separates cells.
std::string_view number_at_start(std::string_view text, const CsvDialect& dialect) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool in_exponent = i > 0 && (text[i - 1] == 'e' || text[i - 1] == 'E');
    if (is_digit(text[i])) {
      end = i + 1;
    } else if (end != i && !(in_exponent && (text[i] == '+' || text[i] == '-'))) {
      break;
    } else if (std::string_view(".,eE+-").find(text[i]) == std::string_view::npos ||
               (end == i && (text[i] == '+' || text[i] == '-'))) {
      break;
    }
  }
  const std::string_view number = text.substr(0, end);
  const bool separates =
      dialect.separator == ',' && !dialect.spaced && !text.substr(end).starts_with(' ');
  return separates ? number.substr(0, number.find(',')) : number;
}

std::optional<TitleNumber> with_meaning(TitleNumber found, const TitleKey& key, std::string unit,
                                        TitleKind kind) {
  const bool bare = key.is_empty() || kind == TitleKind::quantities;
  const bool per_sample = unit.ends_with("/sample");
  if (per_sample) unit.resize(unit.rfind('/'));
  if (!key.unit().empty()) unit = key.unit();
  const std::optional<double> hertz = hertz_in(unit);
  const std::optional<double> seconds = seconds_in(unit);

  if (key.names_rate() || kind == TitleKind::rate || kind == TitleKind::rates ||
      (hertz && (kind == TitleKind::quantities || unit.starts_with("samples/")))) {
    found.rate = found.number * hertz.value_or(1);
  } else if (seconds && (per_sample || key.names_period() || kind == TitleKind::quantities)) {
    found.meaning = Meaning::period;
    found.rate = 1 / (found.number * *seconds);
  } else if (key.names_samples() || (bare && unit == "samples") || kind == TitleKind::quantities) {
    found.meaning = Meaning::samples;
    return found.number == std::floor(found.number) ? std::optional(found) : std::nullopt;
  }
  return std::isnormal(found.rate) ? std::optional(found) : std::nullopt;
}

}  // namespace

std::vector<TitleNumber> title_numbers(std::string_view line, TitleKind kind,
                                       const CsvDialect& dialect) {
  std::vector<TitleNumber> numbers;
  if (kind == TitleKind::names || kind == TitleKind::cells || kind == TitleKind::channel)
    return numbers;
  std::size_t key_start = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (!is_digit(line[at])) continue;
    const std::string_view text = number_at_start(line.substr(at), dialect);
    const std::string_view before = line.substr(key_start, at - key_start);
    key_start = at + text.size();
    at = key_start - 1;
    // Titles have decimal points even in some tables whose cells have decimal commas.
    const bool grouped = dialect.decimal == DecimalMark::point && is_number(text, dialect.decimal);
    const std::optional<double> number =
        cell_value(text, grouped ? DecimalMark::point : DecimalMark::either);
    if (!number || (!before.empty() && is_letter(before.back()))) continue;
    const std::optional<TitleNumber> found =
        with_meaning({.text = text, .number = *number}, TitleKey(before),
                     unit_at_start(line.substr(key_start)), kind);
    if (found) numbers.push_back(*found);
  }
  return numbers;
}

std::vector<double> stated_rates(const CsvLayout& layout) {
  std::vector<double> rates;
  std::vector<double> from_periods;  // These are more often rounded.
  for (const TitleRow& row : layout.title) {
    for (const TitleNumber& each : title_numbers(row.text, row.kind, layout.dialect)) {
      if (each.meaning == Meaning::rate) rates.push_back(each.rate);
      if (each.meaning == Meaning::period) from_periods.push_back(each.rate);
    }
  }
  return rates.empty() ? from_periods : rates;
}

std::vector<double> distinct_rates(const CsvLayout& layout) {
  std::vector<double> rates = stated_rates(layout);
  std::ranges::sort(rates);
  rates.erase(std::ranges::unique(rates).begin(), rates.end());
  return rates;
}

std::optional<double> seconds_in(std::string_view unit) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
      {{" s sec secs second seconds ", 1},
       {" ms msec msecs millis millisec milliseconds ", 1e-3},
       {" us usec micros microsec microseconds ", 1e-6},
       {" ns nsec nanos nanoseconds ", 1e-9},
       {" min minutes ", 60},
       {" h hours hrs ", 3600}});
  if (unit.empty() || unit.find(' ') != std::string_view::npos) return std::nullopt;
  const std::string name = ' ' + plain_unit(unit) + ' ';
  for (const auto& [spellings, seconds] : units) {
    if (spellings.find(name) != std::string_view::npos) return seconds;
  }
  return std::nullopt;
}

}  // namespace firth::formats
