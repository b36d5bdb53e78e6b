#pragma once

#include <string>

#include "base/option_name.hpp"
#include "firth/design.hpp"

namespace firth::dsp {

/// Returns `function()`. If that throws InvalidArgument, `context` is put before the message, as in
/// "step 2: ", unless it is empty.
template <class Function>
decltype(auto) with_context(const std::string& context, const Function& function) {
  if (context.empty()) return function();
  try {
    return function();
  } catch (const RateTooLow& error) {
    throw RateTooLow(context + ": " + unspelt_message(error));
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(context + ": " + unspelt_message(error));
  }
}

/// The context of the step with this number, from 0. An only step has none.
[[nodiscard]] inline std::string step_context(std::size_t number, std::size_t steps) {
  return steps == 1 ? "" : "step " + std::to_string(number + 1);
}

}  // namespace firth::dsp
