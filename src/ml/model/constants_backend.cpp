#include "ml/model/constants_backend.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "ml/model/trace.hpp"

namespace firth::ml {
namespace {

// 64 MiB, and about a tenth of a second.
constexpr double free_values = 1 << 24;
constexpr double free_operations = 1 << 27;

// Weights are transposed, cut up and scaled, but not many times over.
constexpr double values_for_each_stored = 4;
constexpr double operations_for_each_stored = 32;

}  // namespace

ConstantsBackend::ConstantsBackend() : NativeBackend(schedule::open_executor({}, {}), 0) {}

void ConstantsBackend::Budget::spend(double amount, const char* what) {
  if (std::isinf(limit)) return;
  used += amount;
  if (used <= limit) return;
  throw TooLarge(fmt::format("computing the model's constants takes more than the limit of {} {}",
                             with_commas(static_cast<std::uint64_t>(limit)), what));
}

void ConstantsBackend::start_budget() noexcept {
  is_reading_ = false;
  values_ = {.limit = free_values + (values_for_each_stored * stored_values_)};
  operations_ = {.limit = free_operations + (operations_for_each_stored * stored_values_)};
}

void ConstantsBackend::end_budget() noexcept {
  values_ = operations_ = {};
}

StoragePointer ConstantsBackend::allocate(std::size_t count, Precision precision) {
  const auto room = static_cast<double>(count * width_of(precision));
  if (is_reading_) stored_values_ += room;
  values_.spend(room, "values");
  return NativeBackend::allocate(count, precision);
}

void ConstantsBackend::run(const Primitive& primitive, const Operands& operands, Storage& out) {
  operations_.spend(operations_of(primitive, operands.front()->size, out.size), "operations");
  if (const auto* each = std::get_if<Convolution>(&primitive)) {
    const std::size_t planes = each->images * each->groups * each->inputs;
    values_.spend(static_cast<double>(planes * each->y.padded() * each->x.padded()), "values");
  }
  NativeBackend::run(primitive, operands, out);
}

}  // namespace firth::ml
