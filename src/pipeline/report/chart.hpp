// Line charts as SVG that needs no script, style sheet or font of its own.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace firth::pipeline {

/// Colours that stay apart in grey print and for colour-blind readers.
namespace ink {
inline constexpr std::string_view result = "#1665b0";
inline constexpr std::string_view original = "#9aa1ab";
inline constexpr std::string_view notice = "#c2570c";
inline constexpr std::string_view pass_band = "#e9f2fb";
inline constexpr std::string_view text = "#1f2630";
inline constexpr std::string_view faint_text = "#5b6472";
}  // namespace ink

struct Point {
  double x = 0;
  double y = 0;
};

/// In pixels, from the top left.
struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

struct Axis {
  enum class Kind : unsigned char { linear, logarithmic, whole_numbers };

  double low = 0;
  double high = 1;
  std::string label;  ///< Without one, an x axis has no numbers either.
  Kind kind = Kind::linear;
};

/// A linear axis with room for all the finite `values`, however few or alike they are.
[[nodiscard]] Axis axis_around(std::span<const double> values, std::string label);

/// One pair of axes, and what is drawn on them, in the order of the calls. Texts are plain.
class Chart {
 public:
  /// `area` is inside the axes. Numbers and labels take up to 60 pixels left of it and 45 below,
  /// and the title and legend 25 above.
  Chart(Box area, std::string title, Axis x, Axis y);

  /// Tints everything between two values of x.
  void shade(double from, double to, std::string_view colour);

  /// Joins `count` points whose x rises, and breaks where y is not finite. However many there are,
  /// it keeps a few for each pixel, which include every peak.
  void line(std::size_t count, const std::function<Point(std::size_t)>& point,
            std::string_view colour);

  /// A dashed line across the chart, with a note at its right end.
  void level(double y, std::string_view note, std::string_view colour);

  void dot(Point point, std::string_view colour, double radius);

  /// A few words just above a point.
  void label(Point point, std::string_view text, std::string_view colour);

  /// A small arrow outside the right edge, which points at a value of y.
  void pointer(double y, std::string_view colour);

  /// Stretches the image of a data URI over the whole area.
  void image(std::string_view uri);

  /// Names a colour, above the chart at the right.
  void legend(std::string_view name, std::string_view colour);

  [[nodiscard]] std::string svg() const;

 private:
  [[nodiscard]] Point to_pixels(Point point) const;
  [[nodiscard]] std::string x_axis() const;
  [[nodiscard]] std::string y_axis() const;

  Box area_;
  std::string title_;
  Axis x_;
  Axis y_;
  std::string shades_;
  std::string marks_;
  std::string pointers_;
  std::string legend_;
};

/// Wraps `content` into a picture that scales with its page, and can stand alone as a file.
[[nodiscard]] std::string svg_picture(double width, double height, std::string_view title,
                                      std::string_view content);

/// Plain `text` as an SVG element. `attributes` is markup.
[[nodiscard]] std::string svg_text(Point at, std::string_view text, std::string_view attributes);

/// Plain `text`, centred, with a white edge that sets it off from what lies beneath.
[[nodiscard]] std::string svg_label(Point at, std::string_view text, std::string_view colour);

[[nodiscard]] std::string svg_dot(Point at, std::string_view colour, double radius);

}  // namespace firth::pipeline
