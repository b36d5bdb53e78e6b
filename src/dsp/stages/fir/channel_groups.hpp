// A filter whose history is larger than a device's largest buffer runs as several, each of which
// has some of the channels.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "dsp/chain/stage.hpp"
#include "dsp/stages/fir/filter_bank.hpp"

namespace firth::dsp {

/// Binds a filter for the channels of a bank, which outlives it.
using BindFilter = std::function<std::unique_ptr<BoundStage>(const FilterBank&, const Binding&)>;

/// Calls `bind` for as few groups as will do, if each channel keeps `frames` frames. States are
/// saved channel by channel, so they do not depend on the groups.
[[nodiscard]] std::unique_ptr<BoundStage> bind_in_groups(const FilterBank& bank, std::size_t frames,
                                                         const Binding& binding,
                                                         const BindFilter& bind);

}  // namespace firth::dsp
