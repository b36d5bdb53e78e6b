#include "formats/brainvision/properties.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/parsing.hpp"
#include "formats/sink.hpp"

namespace firth::formats {
namespace {

// Its entries are like "Prop1=Ch3,bool,firth.Bad,true", and a later one overrides an earlier one.
constexpr std::string_view property_section = "Channel User Infos";
constexpr std::string_view bad_property = "firth.Bad";
constexpr std::string_view type_property = "firth.Type";

constexpr double degrees_per_radian = 180 / std::numbers::pi;

// From "radius,theta,phi" in degrees, with x to the right ear, y to the nose and z up. A radius of
// 0 is a channel with no place.
std::optional<Position> vision_position(std::string_view entry) {
  std::vector<double> numbers;
  for (const std::string_view field : split(entry, ',')) {
    numbers.push_back(to_number(field).value_or(HUGE_VAL));
    if (!std::isfinite(numbers.back())) return std::nullopt;
  }
  if (numbers.size() != 3 || numbers[0] == 0) return std::nullopt;
  const double radius = numbers[0];
  const double theta = numbers[1] / 180 * std::numbers::pi;
  const double phi = numbers[2] / 180 * std::numbers::pi;
  return Position{radius * std::sin(theta) * std::cos(phi),
                  radius * std::sin(theta) * std::sin(phi), radius * std::cos(theta)};
}

// A radius is in millimetres, or 1 on an ideal head.
std::vector<std::string> coordinate_lines(const OutputRequest& request) {
  const double scale = millimetres_per_unit(request).value_or(1);
  std::vector<std::string> lines;
  for (const OutputChannel& each : request.channels) {
    const double radius = scalp_radius(each.description);
    const auto [x, y, z] = radius > 0 ? each.description.position.value_or(Position{}) : Position{};
    // On the left, theta is negative and phi counts from the left ear.
    const double side = x < 0 ? -1 : 1;
    lines.push_back(fmt::format("Ch{}={:.7g},{:.7g},{:.7g}", lines.size() + 1, radius * scale,
                                side * std::atan2(std::hypot(x, y), z) * degrees_per_radian,
                                std::atan2(side * y, std::abs(x)) * degrees_per_radian));
  }
  return lines;
}

std::string_view role_of(const Channel& channel) {
  return channel.kind == ChannelKind::signal ? name_of(channel.type) : name_of(channel.kind);
}

void set_role(Channel& channel, std::string_view role) try {
  if (channel.kind == ChannelKind::unused) return;
  const bool is_trigger = role == name_of(ChannelKind::trigger);
  channel.type = is_trigger ? ChannelType::misc : parse_channel_type(role);
  channel.kind = is_trigger ? ChannelKind::trigger : ChannelKind::signal;
} catch (const InvalidArgument&) {
  return;  // A later version may know more types. The label's then stands.
}

}  // namespace

void read_properties(const VisionIni& header, std::span<Channel> channels) {
  for (std::size_t i = 0; i < channels.size(); ++i) {
    channels[i].position = vision_position(header.value("coordinates", fmt::format("Ch{}", i + 1)));
  }
  for (const std::size_t line : header.lines_of(lower_case(property_section))) {
    const std::vector<std::string_view> fields = split(header.value(line), ',');
    if (fields.size() != 4 || !fields[0].starts_with("Ch")) continue;
    const std::int64_t number = to_integer(fields[0].substr(2)).value_or(0);
    if (number < 1 || std::cmp_greater(number, channels.size())) continue;
    if (fields[2] == bad_property) channels[number - 1].bad = fields[3] == "true";
    if (fields[2] == type_property) set_role(channels[number - 1], fields[3]);
  }
}

void state_properties(VisionIni& header, std::span<const Channel> stated,
                      const OutputRequest& request) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view value) {
    lines.push_back(fmt::format("Prop{}={}", lines.size() + 1, value));
  };
  for (const std::size_t line : header.lines_of(lower_case(property_section))) {
    add(header.value(line));
  }
  const std::size_t old_lines = lines.size();
  bool moved = false;
  for (std::size_t i = 0; i < stated.size(); ++i) {
    const Channel& channel = request.channels[i].description;
    if (channel.bad != stated[i].bad) {
      add(fmt::format("Ch{},bool,{},{}", i + 1, bad_property, channel.bad));
    }
    if (role_of(channel) != role_of(stated[i])) {
      add(fmt::format("Ch{},string,{},{}", i + 1, type_property, role_of(channel)));
    }
    moved = moved || (scalp_radius(channel) > 0 && channel.position != stated[i].position);
  }
  if (moved) header.set_section("Coordinates", coordinate_lines(request));
  if (lines.size() > old_lines) header.set_section(property_section, lines);
}

}  // namespace firth::formats
