#include "figures.hpp"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "firth/words.hpp"

namespace firth::cli {

std::string with_prefix(double value) {
  std::string_view prefix;
  for (const std::string_view next : {" k", " M", " G", " T"}) {
    if (value < 999.5) break;
    value /= 1000;
    prefix = next;
  }
  return fmt::format("{:.3g}{}", value, prefix);
}

std::string duration_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.3g} s", seconds);
  const double whole = std::round(seconds);
  if (whole < 3600)
    return fmt::format("{:.0f} min {:.0f} s", std::floor(whole / 60), std::fmod(whole, 60));
  const double minutes = std::round(seconds / 60);
  return fmt::format("{:.0f} h {:.0f} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string name_list(const std::vector<std::string>& names) {
  constexpr std::size_t at_each_end = 6;
  const std::span all(names);
  if (all.size() <= 2 * at_each_end) return printable_line(fmt::to_string(fmt::join(all, ", ")));
  return printable_line(fmt::format("{}, ({} more), {}", fmt::join(all.first(at_each_end), ", "),
                                    all.size() - (2 * at_each_end),
                                    fmt::join(all.last(at_each_end), ", ")));
}

std::string reason_text(const std::filesystem::path& file, std::string_view reason) {
  const std::string start = file.string() + ": ";
  return printable_line(reason.substr(reason.starts_with(start) ? start.size() : 0));
}

std::string summary_line(std::string_view label, std::string_view text) {
  return fmt::format("  {:<9} {}\n", label, printable_line(text));
}

}  // namespace firth::cli
