#include <optional>
#include <utility>

#include "ml/model/plan.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml {
namespace {

Activation* activation_of(Primitive& primitive) {
  if (auto* map = std::get_if<Map>(&primitive)) return &map->activation;
  if (auto* product = std::get_if<Product>(&primitive)) return &product->activation;
  if (auto* convolution = std::get_if<Convolution>(&primitive)) return &convolution->activation;
  return nullptr;
}

// A result as what × channels × inner, if its primitive has an epilogue.
std::optional<Around> channels_of(const Primitive& primitive) {
  if (const auto* product = std::get_if<Product>(&primitive))
    return Around{.length = product->columns};
  if (const auto* each = std::get_if<Convolution>(&primitive)) {
    return Around{.length = each->groups * each->outputs, .inner = each->pixels()};
  }
  return std::nullopt;
}

// Whether a walk takes value c of its operand wherever the map is in channel c.
bool follows_channels(const Map& map, const Walk& walk, const Around& channels) {
  bool is_found = false;
  std::size_t inner = 1;
  for (std::size_t axis = map.rank; axis-- > 0; inner *= map.sizes[axis]) {
    if (walk.strides[axis] == 0) continue;
    if (walk.strides[axis] != 1 || map.sizes[axis] != channels.length || inner != channels.inner) {
      return false;
    }
    is_found = true;
  }
  return is_found;
}

// Tries to make one step, the maker, do the work of the Map that is the only user of its result.
class Fusion {
 public:
  Fusion(Plan& plan, Step maker, const Step& user)
      : plan_(&plan), step_(std::move(maker)), user_(&user), map_(&std::get<Map>(user.primitive)) {}

  // `position` is that of the maker's result among the user's operands.
  [[nodiscard]] std::optional<Step> attempt(std::size_t position) {
    Activation* activation = activation_of(step_.primitive);
    if (activation == nullptr || activation->kind != Activation::Kind::identity ||
        !is_whole(map_->in[position], step_.out) || !is_whole(map_->out, user_->out) ||
        !absorb_combination(position)) {
      return std::nullopt;
    }
    *activation = map_->activation;
    step_.out = user_->out;
    return step_;
  }

 private:
  [[nodiscard]] bool is_whole(const Walk& walk, std::size_t slot) const {
    return map_->is_dense(walk) && map_->positions() == plan_->slots[slot].size;
  }

  [[nodiscard]] bool absorb_combination(std::size_t position) {
    if (map_->combination == Combination::copy) return true;
    if (!channels_of(step_.primitive) || position > 1) return false;
    const std::size_t other = 1 - position;
    if (map_->combination == Combination::add) return add_bias(other) || add_residual(other);
    if (map_->combination == Combination::multiply) return multiply(other);
    return map_->combination == Combination::multiply_add && multiply(other) && add_bias(2);
  }

  // A constant with one value, or one for each channel, as a tensor of the latter.
  [[nodiscard]] Tensor channel_constant(std::size_t slot) const {
    const Slot& found = plan_->slots[slot];
    const std::size_t channels = channels_of(step_.primitive)->length;
    if (!found.constant || (found.size != 1 && found.size != channels)) return {};
    return expand(Internals::tensor({found.size}, found.constant), {channels});
  }

  [[nodiscard]] Tensor channel_operand(std::size_t position) const {
    const std::size_t slot = user_->in[position];
    const bool fits = plan_->slots[slot].size == 1 ||
                      follows_channels(*map_, map_->in[position], *channels_of(step_.primitive));
    return fits ? channel_constant(slot) : Tensor();
  }

  // Combines a part of the epilogue with `values`, or where there is no such part, makes them it.
  [[nodiscard]] bool update(std::size_t part, Combination combination, Tensor values) {
    std::size_t& slot = step_.in[part];
    if (!values || (slot != no_slot && !channel_constant(slot))) return false;
    if (slot != no_slot) values = combine(combination, {channel_constant(slot), values});
    slot = plan_->slots.size();
    plan_->slots.push_back({values.size(), Internals::storage(values).shared_from_this()});
    return true;
  }

  [[nodiscard]] bool add_bias(std::size_t position) {
    return update(operand::bias, Combination::add, channel_operand(position));
  }

  [[nodiscard]] bool multiply(std::size_t position) {
    const Tensor factor = channel_operand(position);
    return step_.in[operand::residual] == no_slot &&
           update(operand::scale, Combination::multiply, factor) &&
           (step_.in[operand::bias] == no_slot ||
            update(operand::bias, Combination::multiply, factor));
  }

  [[nodiscard]] bool add_residual(std::size_t position) {
    const std::size_t slot = user_->in[position];
    if (step_.in[operand::residual] != no_slot || !is_whole(map_->in[position], slot)) return false;
    step_.in[operand::residual] = slot;
    return true;
  }

  Plan* plan_;
  Step step_;
  const Step* user_;
  const Map* map_;
};

}  // namespace

// The fused step takes the user's place, where all its operands are ready. The maker is left with
// no user, and is dropped as any such step is.
void fuse(Plan& plan) {
  std::vector<std::size_t> uses(plan.slots.size());
  std::vector<std::vector<const Step*>> makers(plan.slots.size());
  for (const Plan::Output& output : plan.outputs) ++uses[output.slot];
  for (const Step& step : plan.steps) {
    makers[step.out].push_back(&step);
    for (const std::size_t slot : step.in) {
      if (slot != no_slot) ++uses[slot];
    }
  }
  for (Step& step : plan.steps) {
    if (!std::holds_alternative<Map>(step.primitive)) continue;
    for (std::size_t position = 0; position < step.in.size(); ++position) {
      const std::size_t slot = step.in[position];
      if (slot == no_slot || uses[slot] != 1 || makers[slot].size() != 1) continue;
      if (std::optional<Step> fused = Fusion(plan, *makers[slot].front(), step).attempt(position)) {
        step = std::move(*fused);
        break;
      }
    }
  }
}

}  // namespace firth::ml
