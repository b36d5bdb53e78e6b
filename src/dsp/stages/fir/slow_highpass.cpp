#include "dsp/stages/fir/slow_highpass.hpp"

#include <utility>

#include "dsp/design/window_rules.hpp"
#include "dsp/stages/fir/fir_stage.hpp"

namespace firth::dsp {
namespace {

constexpr double most_highpass_taps_at_old_rate = 100'000;
constexpr double least_fall_in_rate = 8;

// Only mne designs each edge by itself, so only its high-pass is the same without the low-pass.
std::optional<DesignOptions> highpass_of(const DesignOptions& design) {
  const double edge = design.band ? design.band->low : design.highpass.value_or(0);
  if (design.method != DesignMethod::mne || design.length || edge == 0) return std::nullopt;
  DesignOptions highpass{.highpass = edge, .window = design.window};
  if (!design.transition.empty()) highpass.transition = {design.transition.front()};
  return highpass;
}

void remove_highpass(DesignOptions& design) {
  if (design.band) design.lowpass = std::exchange(design.band, std::nullopt)->high;
  design.highpass.reset();
  if (!design.lowpass) design.transition.clear();
  if (design.transition.size() == 2) design.transition.erase(design.transition.begin());
  if (!design.lowpass && !design.bandstop && (design.notch.empty() || design.q)) {
    design.window.reset();
  }
}

bool may_have_slow_highpass(const Step& step) {
  return highpass_of(step.design) && (step.decimate > 1 || step.resample);
}

// The step's filter checks the options.
void validate_slow_highpass(const Step& /*step*/) {}

void plan_slow_highpasses(StepPlanner& planner) {
  ChainBuilder& stream = planner.stream;
  std::vector<ChainBuilder::Part> parts;
  for (const auto& [group, highpass] : planner.slow_highpasses) {
    const std::optional<double> rate = stream.channels()[group.front()].rate;
    const Taps taps = design(rate.value(), highpass);
    const Pad pad = planner.step.pad.value_or(Pad::reflect);
    parts.push_back(
        {group, std::make_shared<FirStage>(
                    taps, FirOptions{.channels = group.size(), .phase = Phase::zero, .pad = pad})});
    planner.plan.filters.push_back(
        {.step = planner.number,
         .sources = planner.sources_of(group),
         .rate = rate,
         .frames_per_record = stream.provenance(group.front()).frames_per_record,
         .design = highpass,
         .taps = taps,
         .length = taps.length(),
         .pad = pad});
    for (const std::size_t index : group) {
      stream.provenance(index).phrases.push_back(describe(highpass));
      stream.provenance(index).narrow_to(highpass);
    }
  }
  stream.append(std::move(parts));
}

}  // namespace

void put_off_slow_highpass(StepPlanner& planner, const ChannelList& group, DesignOptions& design) {
  const Step& step = planner.step;
  if (!may_have_slow_highpass(step)) return;
  const DesignOptions highpass = highpass_of(design).value();
  const double rate = planner.stream.channels()[group.front()].rate.value();
  const double new_rate = step.resample.value_or(rate / static_cast<double>(step.decimate));
  // A measured rate may be a little under 8 times the new one.
  const double fall = rate / new_rate;
  if (fall < least_fall_in_rate && !is_same_rate(fall, least_fall_in_rate)) return;
  if (*highpass.highpass > new_rate / 4) return;
  const std::size_t length = plan_window_design(parts_of(highpass).front(), new_rate).length;
  if (static_cast<double>(length) * fall <= most_highpass_taps_at_old_rate) return;
  remove_highpass(design);
  planner.slow_highpasses.emplace_back(group, highpass);
}

extern const StageKind slow_highpass_kind{may_have_slow_highpass, validate_slow_highpass,
                                          plan_slow_highpasses};

}  // namespace firth::dsp
