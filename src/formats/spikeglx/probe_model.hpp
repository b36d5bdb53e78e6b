// What the type of a Neuropixels probe implies, for headers that do not spell it out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "firth/spatial.hpp"
#include "formats/spikeglx/meta.hpp"

namespace firth::formats {

/// The form of ~imroTbl, which has a head and then a row for each channel or group of channels.
enum class ImroForm : std::uint8_t {
  unknown,
  bank_and_gains,       ///< Rows of channel, bank, reference, AP gain and LF gain.
  gains_in_head,        ///< A head of type, columns, reference, AP gain and LF gain.
  electrode,            ///< Rows that end in the electrode's number.
  shank_and_electrode,  ///< The same, with the shank in second place.
};

/// The rows and columns of electrodes on a shank, in µm.
struct ElectrodeGrid {
  std::int64_t columns = 0;  ///< 0 if the grid is not known.
  double column_pitch = 0;
  double row_pitch = 0;
  double even_row_start = 0;  ///< From the shank's left edge.
  double odd_row_start = 0;
  double shank_pitch = 0;
};

struct ProbeModel {
  ImroForm imro = ImroForm::unknown;
  double fixed_gain = 0;  ///< 0 if not known, or not fixed.
  double max_int = 0;     ///< For headers from before imMaxInt.
  int adc_turns = 0;      ///< The channels that share a converter; 0 if only ~muxTbl can say which.
  bool lf_band = false;   ///< Then a frame has one more turn, in which one LF channel is sampled.
  ElectrodeGrid grid{};
  std::span<const std::int64_t> reference_channels{};  ///< Their electrodes carry no signal.
};

[[nodiscard]] ProbeModel probe_model(const SpikeglxMeta& meta);

/// What all probes of a generation have in common, which is their converters.
[[nodiscard]] ProbeModel probe_model(ProbeType type);

/// One saved AP or LF channel.
struct ProbeChannel {
  std::optional<std::int64_t> number;  ///< On the probe, from 0 in either band.
  bool lf = false;
};

/// The channels of one band that the probe acquires.
[[nodiscard]] std::int64_t channels_per_band(const SpikeglxMeta& meta);

}  // namespace firth::formats
