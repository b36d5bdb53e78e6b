#include "formats/channels.hpp"

#include "base/text.hpp"
#include "formats/eeglab/dataset.hpp"

namespace firth::formats {
namespace {

// firth's x is to the right ear, and its y to the nose.
std::optional<Position> eeglab_position(MatArray& sites, std::size_t index, std::string_view nose) {
  const std::optional<double> x = sites.number("X", index);
  const std::optional<double> y = sites.number("Y", index);
  const std::optional<double> z = sites.number("Z", index);
  if (!x || !y || !z || (*x == 0 && *y == 0 && *z == 0)) return std::nullopt;
  if (nose == "+Y") return Position{*x, *y, *z};
  if (nose == "-Y") return Position{-*x, -*y, *z};
  return nose == "-X" ? Position{*y, -*x, *z} : Position{-*y, *x, *z};
}

}  // namespace

std::vector<Channel> eeglab_channels(MatArray& dataset, std::size_t count, double rate) {
  std::vector<Channel> channels = numbered_channels(count, rate);
  for (Channel& channel : channels) channel.unit = "uV";
  const std::unique_ptr<MatArray> sites = dataset.field("chanlocs");
  if (!sites || sites->kind != MatKind::structure || sites->count() != count) {
    set_types_from_labels(channels, ChannelType::eeg);
    return channels;
  }
  const std::unique_ptr<MatArray> about = dataset.field("chaninfo");
  const std::string nose = about ? about->text("nosedir") : "";
  for (std::size_t i = 0; i < count; ++i) {
    Channel& channel = channels[i];
    if (std::string label = sites->text("labels", i); !label.empty())
      channel.name = std::move(label);
    if (const std::string unit = sites->text("unit", i); !unit.empty()) {
      channel.unit = unit == "n/a" ? "" : unit;
    }
    channel.kind = kind_from_label(channel.name);
    channel.bad = sites->text("status", i) == "bad";
    channel.position = eeglab_position(*sites, i, nose);
  }
  set_types_from_labels(channels, ChannelType::eeg);
  for (std::size_t i = 0; i < count; ++i) {
    set_stated_type(channels[i], sites->text("type", i));
    if (channels[i].kind == ChannelKind::trigger && channels[i].unit == "uV") channels[i].unit = "";
  }
  return channels;
}

}  // namespace firth::formats
