// Operators on one value at a time.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "firth/error.hpp"
#include "ml/operators/table.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml::onnx {
namespace {

using Kind = Activation::Kind;

Tensor is_negative(const Tensor& x) {
  return greater(scalar_like(x, 0), x);
}

Tensor is_false(const Tensor& x) {
  return equal(x, scalar_like(x, 0));
}

template <Combination combination>
void arithmetic(Call& call) {
  call.add_result(combine(combination, {call.tensor(0), call.tensor(1)}));
}

// Without fmod, the result has the sign of the divisor, also if it is zero.
void modulo(Call& call) {
  const Tensor& b = call.tensor(1);
  const Tensor rest = combine(Combination::remainder, {call.tensor(0), b});
  if (call.integer("fmod", 0) != 0) return call.add_result(rest);
  const Tensor zero = choose(is_negative(b), scalar_like(b, -0.0), scalar_like(b, 0));
  const Tensor moved = choose(equal(is_negative(rest), is_negative(b)), rest, rest + b);
  call.add_result(choose(is_false(rest), holds_integers(b) ? rest : zero, moved));
}

template <Combination combination>
void of_all_inputs(Call& call) {
  Tensor result = call.tensor(0);
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    result = combine(combination, {result, call.tensor(i)});
  }
  call.add_result(result);
}

void mean_of_inputs(Call& call) {
  of_all_inputs<Combination::add>(call);
  call.results[0] =
      call.results[0] / scalar_like(call.results[0], static_cast<double>(call.inputs.size()));
}

void raise_to(Call& call) {
  const Tensor& base = call.tensor(0);
  if (call.known_number(1) == 2 && call.shape(1).size() <= base.shape().size()) {
    return call.add_result(base * base);
  }
  const bool is_whole = holds_integers(base) && holds_integers(call.tensor(1));
  const ElementType type = is_whole ? ElementType::int64 : ElementType::float32;
  call.add_result(cast(power(cast(base, type), cast(call.tensor(1), type)), base.type()));
}

template <bool swapped, bool or_equal>
void compare(Call& call) {
  const Tensor& a = call.tensor(swapped ? 1 : 0);
  const Tensor& b = call.tensor(swapped ? 0 : 1);
  call.add_result(or_equal ? maximum(greater(a, b), equal(a, b)) : greater(a, b));
}

void logical_not(Call& call) {
  call.add_result(is_false(call.tensor(0)));
}

void exclusive_or(Call& call) {
  call.add_result(is_false(equal(call.tensor(0), call.tensor(1))));
}

void find_nans(Call& call) {
  call.add_result(is_false(equal(call.tensor(0), call.tensor(0))));
}

void find_infinities(Call& call) {
  using Limits = std::numeric_limits<float>;
  const auto find = [&](std::string_view attribute, float infinity) {
    const float wanted = call.integer(attribute, 1) != 0 ? infinity : Limits::quiet_NaN();
    return equal(call.tensor(0), scalar(call.host(), wanted));
  };
  const Tensor positive = find("detect_positive", Limits::infinity());
  call.add_result(maximum(positive, find("detect_negative", -Limits::infinity())));
}

void where(Call& call) {
  call.add_result(choose(call.tensor(0), call.tensor(1), call.tensor(2)));
}

void pick_branch(Call& call) {
  const std::size_t outputs = call.outputs_wanted();
  const std::size_t first = call.single_integer(0) != 0 ? 1 : 1 + outputs;
  for (std::size_t i = 0; i < outputs; ++i) call.add_result(call.tensor(first + i));
}

void absolute(Call& call) {
  const Tensor& x = call.tensor(0);
  call.add_result(holds_integers(x) ? choose(is_negative(x), 0 - x, x) : activate(x, {Kind::abs}));
}

void tangent(Call& call) {
  call.add_result(activate(call.tensor(0), {Kind::sin}) / activate(call.tensor(0), {Kind::cos}));
}

template <Kind kind>
void function_of(Call& call) {
  call.add_result(activate(call.tensor(0), {kind}));
}

void negate(Call& call) {
  call.add_result(call.tensor(0) * -1);
}

void reciprocal(Call& call) {
  call.add_result(scalar(call.host(), 1) / call.tensor(0));
}

// Each attribute that is left out keeps the default of its Activation.
template <Kind kind>
void function_with_alpha(Call& call) {
  Activation activation{kind};
  activation.a = call.real("alpha", activation.a);
  if (kind == Kind::selu) activation.b = call.real("gamma", activation.b);
  if (kind == Kind::hard_sigmoid) activation.b = call.real("beta", activation.b);
  call.add_result(activate(call.tensor(0), activation));
}

void parametric_relu(Call& call) {
  call.add_result(combine(Combination::prelu, {call.tensor(0), call.tensor(1)}));
}

void celu(Call& call) {
  const float alpha = call.real("alpha", 1);
  if (!(alpha > 0)) throw InvalidArgument("its alpha must be above 0");
  call.add_result(combine(Combination::divide, {call.tensor(0), scalar(call.host(), alpha)},
                          {Kind::selu, 1, alpha}));
}

void softsign(Call& call) {
  const Tensor& x = call.tensor(0);
  call.add_result(x / (activate(x, {Kind::abs}) + scalar(call.host(), 1)));
}

// A NaN stays as it is.
void sign(Call& call) {
  const Tensor& x = call.tensor(0);
  const Tensor signs = greater(x, scalar_like(x, 0)) - is_negative(x);
  call.add_result(holds_integers(x) ? cast(signs, x.type()) : choose(equal(x, x), signs, x));
}

void gelu(Call& call) {
  const bool is_exact = call.choice("approximate", {"none", "tanh"}) == 0;
  call.add_result(activate(call.tensor(0), {is_exact ? Kind::gelu : Kind::gelu_tanh}));
}

void swish(Call& call) {
  const Tensor& x = call.tensor(0);
  const float alpha = call.real("alpha", 1);
  call.add_result(alpha == 1 ? activate(x, {Kind::silu})
                             : x * activate(x * scalar(call.host(), alpha), {Kind::sigmoid}));
}

void clip(Call& call) {
  constexpr float none = std::numeric_limits<float>::infinity();
  const std::optional<float> low = call.has(1) ? call.known_number(1) : call.real("min", -none);
  const std::optional<float> high = call.has(2) ? call.known_number(2) : call.real("max", none);
  Tensor x = call.tensor(0);
  if (low && high && !holds_integers(x))
    return call.add_result(activate(x, {Kind::clip, *low, *high}));
  if (call.has(1)) x = maximum(x, call.tensor(1));
  call.add_result(call.has(2) ? minimum(x, call.tensor(2)) : x);
}

void cast_to(Call& call) {
  call.ignore("saturate");
  call.ignore("round_mode");
  if (call.has(1)) return call.add_result(cast(call.tensor(0), call.tensor(1).type()));
  const std::int64_t to = call.required_integer("to");
  const std::optional<ElementType> type = element_type(to);
  if (!type) {
    throw InvalidArgument(fmt::format("firth computes in float32, and has no {}", type_name(to)));
  }
  call.add_result(cast(call.tensor(0), *type));
}

}  // namespace

std::span<const Operator> arithmetic_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Abs", absolute},
      {"Add", arithmetic<Combination::add>, 2},
      {"And", arithmetic<Combination::minimum>, 2},
      {"Atan", function_of<Kind::atan>},
      {"Cast", cast_to},
      {"CastLike", cast_to, 2, Gradient::first},
      {"Ceil", function_of<Kind::ceil>, 1, Gradient::none},
      {"Celu", celu},
      {"Clip", clip, 3},
      {"Cos", function_of<Kind::cos>},
      {"Div", arithmetic<Combination::divide>, 2},
      {"Elu", function_with_alpha<Kind::elu>},
      {"Equal", arithmetic<Combination::equal>, 2, Gradient::none},
      {"Erf", function_of<Kind::erf>},
      {"Exp", function_of<Kind::exp>},
      {"Floor", function_of<Kind::floor>, 1, Gradient::none},
      {"Gelu", gelu},
      {"Greater", compare<false, false>, 2, Gradient::none},
      {"GreaterOrEqual", compare<false, true>, 2, Gradient::none},
      {"HardSigmoid", function_with_alpha<Kind::hard_sigmoid>},
      {"HardSwish", function_of<Kind::hard_swish>},
      {"If", pick_branch, any_number},
      {"IsInf", find_infinities, 1, Gradient::none},
      {"IsNaN", find_nans, 1, Gradient::none},
      {"LeakyRelu", function_with_alpha<Kind::leaky_relu>},
      {"Less", compare<true, false>, 2, Gradient::none},
      {"LessOrEqual", compare<true, true>, 2, Gradient::none},
      {"Log", function_of<Kind::log>},
      {"Max", of_all_inputs<Combination::maximum>, any_number},
      {"Mean", mean_of_inputs, any_number},
      {"Min", of_all_inputs<Combination::minimum>, any_number},
      {"Mish", function_of<Kind::mish>},
      {"Mod", modulo, 2},
      {"Mul", arithmetic<Combination::multiply>, 2},
      {"Neg", negate},
      {"Not", logical_not},
      {"Or", arithmetic<Combination::maximum>, 2},
      {"Pow", raise_to, 2},
      {"PRelu", parametric_relu, 2},
      {"Reciprocal", reciprocal},
      {"Relu", function_of<Kind::relu>},
      {"Round", function_of<Kind::round>, 1, Gradient::none},
      {"Selu", function_with_alpha<Kind::selu>},
      {"Sigmoid", function_of<Kind::sigmoid>},
      {"Sign", sign, 1, Gradient::none},
      {"Sin", function_of<Kind::sin>},
      {"Softplus", function_of<Kind::softplus>},
      {"Softsign", softsign},
      {"Sqrt", function_of<Kind::sqrt>},
      {"Sub", arithmetic<Combination::subtract>, 2},
      {"Sum", of_all_inputs<Combination::add>, any_number},
      {"Swish", swish},
      {"Tan", tangent},
      {"Tanh", function_of<Kind::tanh>},
      {"Where", where, 3},
      {"Xor", exclusive_or, 2},
  });
  return table;
}

}  // namespace firth::ml::onnx
