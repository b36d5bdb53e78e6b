#include "formats/spikeglx/probe_model.hpp"

#include <array>

namespace firth::formats {
namespace {

constexpr auto references_of_3a =
    std::to_array<std::int64_t>({36, 75, 112, 151, 188, 227, 264, 303, 340, 379});
constexpr auto references_of_1_0 = std::to_array<std::int64_t>({191});
constexpr auto references_of_early_2_0 = std::to_array<std::int64_t>({127});

constexpr ElectrodeGrid grid_of_2_0{2, 32, 15, 27, 27, 250};

constexpr ProbeModel like_1_0(const ElectrodeGrid& grid,
                              std::span<const std::int64_t> references = {}) {
  return {ImroForm::bank_and_gains, 0, 512, 12, true, grid, references};
}

// Probes of one type may have staggered or straight columns, which only the part number tells.
ElectrodeGrid grid_of_1_0(std::int64_t type, std::string_view part) {
  if (type == 0) {
    const bool straight = part == "NP1015" || part == "NP1016" || part == "NP1017";
    return {2, 32, 20, 27, straight ? 27.0 : 11.0};
  }
  const bool staggered =
      part == "NP1020" || part == "NP1021" || part == "NP1030" || part == "NP1031";
  return staggered ? ElectrodeGrid{2, 87, 20, 27, 11} : ElectrodeGrid{2, 103, 20, 11, 11};
}

// A probe with an LF band has gains that the user sets, and so has them in its table.
ProbeModel unlisted_model(const SpikeglxMeta& meta) {
  const std::vector<std::int64_t> acquired = integer_list(meta.find("acqApLfSy").value_or(""), ',');
  if (acquired.size() != 3 || acquired[1] == 0) return {};
  const std::vector<std::string_view> imro = meta.table("~imroTbl");
  const bool rows = imro.size() > 1 && integer_list(imro[1], ' ').size() == 6;
  return {.imro = rows ? ImroForm::bank_and_gains : ImroForm::unknown, .lf_band = true};
}

}  // namespace

ProbeModel probe_model(ProbeType type) {
  return type == ProbeType::np1 ? like_1_0({}) : ProbeModel{.adc_turns = 16};
}

ProbeModel probe_model(const SpikeglxMeta& meta) {
  const std::optional<std::int64_t> type = meta.integer("imDatPrb_type");
  const std::string_view part = meta.find("imDatPrb_pn").value_or("");
  // Phase 3A headers have no type.
  if (!type && meta.find("imProbeOpt")) return like_1_0(grid_of_1_0(0, part), references_of_3a);
  switch (type.value_or(-1)) {
    case 0:
    case 1020:
    case 1030:
      return like_1_0(grid_of_1_0(*type, part), references_of_1_0);
    case 1100:
      return like_1_0({8, 6, 6, 14, 14});
    case 1110:
      return {ImroForm::gains_in_head, 0, 512, 12, true, {8, 6, 6, 15.5, 15.5}};
    case 1120:
      return like_1_0({2, 4.5, 4.5, 6.75, 6.75});
    case 1121:
      return like_1_0({1, 0, 3, 6.25, 6.25});
    case 1122:
      return like_1_0({16, 3, 3, 12.5, 12.5});
    case 1123:
      return like_1_0({12, 4.5, 4.5, 10.25, 10.25});
    case 1200:
      return {ImroForm::bank_and_gains, 0, 512, 0, true};
    case 1300:
      return like_1_0({2, 48, 20, 11, 11}, references_of_1_0);
    case 21:
      return {ImroForm::electrode, 80, 8192, 16, false, grid_of_2_0, references_of_early_2_0};
    case 24:
      return {ImroForm::shank_and_electrode, 80, 8192, 16, false, grid_of_2_0,
              references_of_early_2_0};
    case 2003:  // From here on, every header has a ~snsGeomMap.
      return {ImroForm::electrode, 100, 2048, 16};
    case 2013:
    case 2020:
      return {ImroForm::shank_and_electrode, 100, 2048, 16};
    default:
      return unlisted_model(meta);
  }
}

std::int64_t channels_per_band(const SpikeglxMeta& meta) {
  const std::vector<std::int64_t> acquired = integer_list(meta.find("acqApLfSy").value_or(""), ',');
  return acquired.empty() ? 384 : acquired.front();
}

}  // namespace firth::formats
