#include "pipeline/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "pipeline/report/markup.hpp"

namespace firth::pipeline {
namespace {

constexpr std::string_view grid_colour = "#dfe3e8";

/// Where `value` lies on `axis`, from 0 at its low end to 1 at its high end.
double share_of(const Axis& axis, double value) {
  if (axis.kind != Axis::Kind::logarithmic) return (value - axis.low) / (axis.high - axis.low);
  return std::log(value / axis.low) / std::log(axis.high / axis.low);
}

/// Multiples of 1, 2 or 5 times a power of ten, in no more than `most` steps.
std::vector<double> linear_ticks(const Axis& axis, double most) {
  const double least_step = (axis.high - axis.low) / most;
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  const double ratio = least_step / decade;
  double step = decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  if (axis.kind == Axis::Kind::whole_numbers) step = std::max(step, 1.0);
  std::vector<double> ticks;
  const double first = std::ceil((axis.low / step) - 1e-9);
  for (int i = 0; i <= most && (first + i) * step <= axis.high + (1e-9 * step); ++i) {
    ticks.push_back((first + i) * step);
  }
  return ticks;
}

/// Powers of ten, with their doubles and fives if there is room, and fewer if there is not.
std::vector<double> logarithmic_ticks(const Axis& axis, double most) {
  const double decades = std::log10(axis.high / axis.low);
  const std::vector<double> multiples =
      3 * decades <= most ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  const int stride = static_cast<int>(std::ceil(decades / most));
  std::vector<double> ticks;
  for (int power = static_cast<int>(std::floor(std::log10(axis.low)));
       power <= std::log10(axis.high); power += stride) {
    for (const double multiple : multiples) {
      const double tick = multiple * std::pow(10, power);
      if (tick >= axis.low && tick <= axis.high) ticks.push_back(tick);
    }
  }
  return ticks;
}

std::vector<double> ticks_of(const Axis& axis, double most) {
  return axis.kind == Axis::Kind::logarithmic ? logarithmic_ticks(axis, most)
                                              : linear_ticks(axis, most);
}

/// Builds an SVG path from points in pixels. Of those in one column it keeps the first, the
/// highest, the lowest and the last, which draw the same picture as all of them.
class ThinnedPath {
 public:
  void add(Point point) {
    const double column = std::floor(point.x);
    if (open_ && column != column_) close_column();
    if (!open_) first_ = top_ = bottom_ = point;
    if (point.y < top_.y) top_ = point;
    if (point.y > bottom_.y) bottom_ = point;
    last_ = point;
    column_ = column;
    open_ = true;
  }

  void lift_pen() {
    if (open_) close_column();
    pen_.reset();
  }

  [[nodiscard]] const std::string& data() const noexcept { return data_; }

 private:
  void close_column() {
    const bool top_first = top_.x <= bottom_.x;
    for (const Point point :
         {first_, top_first ? top_ : bottom_, top_first ? bottom_ : top_, last_}) {
      if (pen_ && pen_->x == point.x && pen_->y == point.y) continue;
      // "h0" gives a point that stands alone a length, so that it is drawn.
      data_ +=
          fmt::format("{}{:.1f} {:.1f}{}", pen_ ? "L" : "M", point.x, point.y, pen_ ? "" : "h0");
      pen_ = point;
    }
    open_ = false;
  }

  std::string data_;
  std::optional<Point> pen_;
  bool open_ = false;
  double column_ = 0;
  Point first_;
  Point top_;
  Point bottom_;
  Point last_;
};

}  // namespace

Axis axis_around(std::span<const double> values, std::string label) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) low = high = 0;
  const double size = std::max(-low, high);
  const bool flat = high - low <= 1e-9 * size || size < 1e-290;
  const double margin = flat ? std::max(size / 10, 1.0) : 0.08 * (high - low);
  if (!std::isfinite((high + margin) - (low - margin))) return {-1e307, 1e307, std::move(label)};
  return {low - margin, high + margin, std::move(label)};
}

Chart::Chart(Box area, std::string title, Axis x, Axis y)
    : area_(area), title_(std::move(title)), x_(std::move(x)), y_(std::move(y)) {}

// Far-off points are brought near, where the picture's edge still hides them.
Point Chart::to_pixels(Point point) const {
  return {area_.width * std::clamp(share_of(x_, point.x), -1.0, 2.0),
          area_.height * (1 - std::clamp(share_of(y_, point.y), -1.0, 2.0))};
}

void Chart::shade(double from, double to, std::string_view colour) {
  const double left = to_pixels({std::max(from, x_.low), y_.low}).x;
  const double right = to_pixels({std::max(to, x_.low), y_.low}).x;
  shades_ += fmt::format(R"(<rect x="{:.1f}" width="{:.1f}" height="{}" fill="{}"/>)", left,
                         right - left, area_.height, colour);
}

void Chart::line(std::size_t count, const std::function<Point(std::size_t)>& point,
                 std::string_view colour) {
  ThinnedPath path;
  for (std::size_t i = 0; i < count; ++i) {
    const Point next = point(i);
    if (std::isfinite(next.y)) {
      path.add(to_pixels(next));
    } else {
      path.lift_pen();
    }
    if (next.x > x_.high) break;
  }
  path.lift_pen();
  marks_ += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.3" )"
                        R"(stroke-linejoin="round" stroke-linecap="round"/>)"
                        "\n",
                        path.data(), colour);
}

void Chart::level(double y, std::string_view note, std::string_view colour) {
  const double height = to_pixels({x_.low, y}).y;
  marks_ += fmt::format(R"(<path d="M0 {:.1f}H{}" stroke="{}" stroke-dasharray="4 4"/>)", height,
                        area_.width, colour);
  marks_ += svg_text(
      {area_.width - 5, height - 5}, note,
      fmt::format(
          R"(text-anchor="end" fill="{}" stroke="#fff" stroke-width="3" paint-order="stroke")",
          colour));
}

void Chart::dot(Point point, std::string_view colour, double radius) {
  if (!std::isfinite(point.y)) return;
  marks_ += svg_dot(to_pixels(point), colour, radius);
}

void Chart::label(Point point, std::string_view text, std::string_view colour) {
  const Point at = to_pixels(point);
  marks_ += svg_label({at.x, at.y - 9}, text, colour);
}

void Chart::pointer(double y, std::string_view colour) {
  pointers_ += fmt::format(R"(<path d="M{} {:.1f}l8 -4v8z" fill="{}"/>)", area_.width + 2,
                           to_pixels({x_.low, y}).y, colour);
}

void Chart::image(std::string_view uri) {
  marks_ += fmt::format(R"(<image width="{}" height="{}" preserveAspectRatio="none" )"
                        R"(style="image-rendering: pixelated" href="{}"/>)",
                        area_.width, area_.height, uri);
}

void Chart::legend(std::string_view name, std::string_view colour) {
  legend_ += fmt::format(R"(<tspan dx="{}" fill="{}" font-size="15">■</tspan> {})",
                         legend_.empty() ? 0 : 14, colour, escaped(name));
}

std::string Chart::x_axis() const {
  std::string svg;
  for (const double tick : ticks_of(x_, area_.width / 52)) {
    const double x = area_.width * share_of(x_, tick);
    svg += fmt::format(R"(<path d="M{:.1f} 0V{}" stroke="{}"/>)", x, area_.height, grid_colour);
    if (!x_.label.empty()) svg += svg_text({x, area_.height + 16}, readable(tick, 10), "");
  }
  if (!x_.label.empty()) svg += svg_text({area_.width / 2, area_.height + 35}, x_.label, "");
  return fmt::format(R"(<g text-anchor="middle">{}</g>)", svg);
}

std::string Chart::y_axis() const {
  std::string svg;
  for (const double tick : ticks_of(y_, std::max(area_.height / 26, 5.0))) {
    const double y = area_.height * (1 - share_of(y_, tick));
    svg += fmt::format(R"(<path d="M0 {:.1f}H{}" stroke="{}"/>)", y, area_.width, grid_colour);
    svg += svg_text({-6, y + 4}, readable(tick, 10), R"(text-anchor="end" font-size="11")");
  }
  return svg + svg_text({-area_.height / 2, -54}, y_.label,
                        R"x(text-anchor="middle" transform="rotate(-90)")x");
}

std::string Chart::svg() const {
  std::string svg = fmt::format(R"x(<g transform="translate({} {})" fill="{}">)x", area_.left,
                                area_.top, ink::faint_text);
  // An inner picture clips what it holds, and needs no id that would have to be unique on a page.
  const auto clipped = [this](const std::string& content) {
    return fmt::format(R"(<svg width="{}" height="{}">{}</svg>)", area_.width, area_.height,
                       content);
  };
  svg += clipped(shades_) + x_axis() + y_axis() + '\n' + clipped(marks_) + pointers_;
  svg += fmt::format(R"(<rect width="{}" height="{}" fill="none" stroke="#aab1bb"/>)", area_.width,
                     area_.height);
  svg += svg_text({0, -8}, title_,
                  fmt::format(R"(font-size="13" font-weight="600" fill="{}")", ink::text));
  svg += fmt::format(R"(<text x="{}" y="-8" text-anchor="end">{}</text>)", area_.width, legend_);
  return svg + "</g>\n";
}

std::string svg_picture(double width, double height, std::string_view title,
                        std::string_view content) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(role="img" font-family="Helvetica, Arial, sans-serif" font-size="12"><title>{2}</title>)"
      R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
      "\n{3}</svg>\n",
      width, height, escaped(title), content);
}

std::string svg_text(Point at, std::string_view text, std::string_view attributes) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", at.x, at.y, attributes,
                     escaped(text));
}

std::string svg_label(Point at, std::string_view text, std::string_view colour) {
  return svg_text(at, text,
                  fmt::format(R"(text-anchor="middle" font-size="11" fill="{}" stroke="#fff" )"
                              R"(stroke-width="3" paint-order="stroke")",
                              colour));
}

std::string svg_dot(Point at, std::string_view colour, double radius) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", at.x, at.y, radius,
                     colour);
}

}  // namespace firth::pipeline
