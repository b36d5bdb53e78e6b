#include "progress_bar.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <string>

#include "console.hpp"
#include "figures.hpp"

namespace firth::cli {
namespace {

constexpr std::chrono::milliseconds redraw_time{100};
constexpr std::size_t bar_cells = 24;

// The line is padded to this, so that it covers the last one on any terminal.
constexpr std::size_t bar_line_width = 78;

std::string bar_text(const Progress& progress, double seconds) {
  const auto done = static_cast<double>(progress.samples);
  const std::string speed = with_prefix(done / seconds) + " samples/s";
  if (!progress.total_samples) return fmt::format("{} samples, {}", with_prefix(done), speed);

  const double part = done / static_cast<double>(*progress.total_samples);
  const std::string cells(static_cast<std::size_t>(part * bar_cells), '#');
  const std::string left =
      part > 0 ? fmt::format(", {} left", duration_text(std::ceil(seconds / part - seconds))) : "";
  return fmt::format("{}[{:.<{}}] {:3.0f}% {}{}", progress.pass > 1 ? "pass 2 " : "", cells,
                     bar_cells, 100 * part, speed, left);
}

}  // namespace

void ProgressBar::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (progress.pass != pass_) pass_start_ = drawn_ = now;
  pass_ = progress.pass;
  if (now - drawn_ < redraw_time) return;
  drawn_ = now;
  visible_ = true;
  const double seconds = std::chrono::duration<double>(now - pass_start_).count();
  print_over_line(fmt::format("{:<{}}", bar_text(progress, seconds), bar_line_width));
}

void ProgressBar::erase() noexcept {
  if (!visible_) return;
  visible_ = false;
  std::array<char, bar_line_width> spaces{};
  spaces.fill(' ');
  print_over_line({spaces.data(), spaces.size()});
  print_over_line("");
}

}  // namespace firth::cli
