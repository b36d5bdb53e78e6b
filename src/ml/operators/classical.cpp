// The operators of ai.onnx.ml that scikit-learn's scalers and linear models are exported as. Where
// their definitions leave room, they do what ONNX Runtime does.
#include <fmt/core.h>

#include <array>

#include "firth/error.hpp"
#include "ml/operators/table.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml::onnx {
namespace {

Tensor listed_reals(Call& call, std::string_view name, std::vector<float> otherwise = {}) {
  return call.constant(call.attribute<std::vector<float>>(name).value_or(std::move(otherwise)));
}

// Samples × features.
Tensor features_of(const Call& call) {
  Tensor x = cast(call.tensor(0), ElementType::float32);
  if (x.shape().size() == 1) return x.reshape({1, x.size()});
  expect_rank(call, 0, 2);
  return x;
}

Tensor class_labels(Call& call) {
  const Tensor numbers = call.constant(call.list("classlabels_ints"));
  Tensor labels = call.attribute<Tensor>("classlabels_strings").value_or(numbers);
  if (labels.size() < 2) throw InvalidArgument("it has fewer than two classes");
  return labels.reshape({labels.size()});
}

Tensor best_labels(const Tensor& labels, const Tensor& scores) {
  const Tensor best = position_of_extreme(scores, Reduction::max, 1, Tie::first);
  return take(labels, 0, best.reshape({best.size()}));
}

Tensor transformed(Call& call, const Tensor& scores) {
  const std::size_t transform = call.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC"});
  if (transform == 1) return softmax(scores);
  return transform == 2 ? activate(scores, {Activation::Kind::sigmoid}) : scores;
}

Tensor linear_scores(Call& call, std::size_t outputs) {
  const Tensor x = features_of(call);
  const Tensor weights = listed_reals(call, "coefficients").reshape({outputs, x.shape()[1]});
  return matmul(x, transpose(weights)) + listed_reals(call, "intercepts", {0});
}

void scale_features(Call& call) {
  const Tensor centred =
      cast(call.tensor(0), ElementType::float32) - listed_reals(call, "offset", {0});
  call.add_result(centred * listed_reals(call, "scale", {1}));
}

void normalize_features(Call& call) {
  enum : std::uint8_t { max, l1, l2 };
  const Tensor x = features_of(call);
  const std::size_t norm = call.choice("norm", {"MAX", "L1", "L2"});
  const Tensor terms = norm == max ? x : norm == l1 ? activate(x, {Activation::Kind::abs}) : x * x;
  Tensor lengths = reduce_keeping_axes(terms, norm == max ? Reduction::max : Reduction::sum, {1});
  if (norm == l2) lengths = activate(lengths, {Activation::Kind::sqrt});
  call.add_result((x / choose(lengths, lengths, scalar_like(x, 1))).reshape(call.shape(0)));
}

void classify_linearly(Call& call) {
  call.ignore("multi_class");
  const Tensor labels = class_labels(call);
  const Tensor scores = linear_scores(call, labels.size());
  call.results = {best_labels(labels, scores), transformed(call, scores)};
}

void regress_linearly(Call& call) {
  call.add_result(
      transformed(call, linear_scores(call, as_shape({call.integer("targets", 1)}).front())));
}

// Samples × support vectors.
Tensor kernel_values(Call& call, const Tensor& x, const Tensor& vectors) {
  enum : std::uint8_t { linear, polynomial, radial, sigmoid };
  const std::size_t kernel = call.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<float> numbers =
      call.attribute<std::vector<float>>("kernel_params").value_or(std::vector<float>());
  numbers.resize(3);
  const double gamma = numbers[0];
  if (kernel == radial) {
    const Tensor offsets = x.reshape({x.shape()[0], 1, x.shape()[1]}) - vectors;
    return activate(reduce(offsets * offsets, Reduction::sum, {2}) * -gamma,
                    {Activation::Kind::exp});
  }
  Tensor products = matmul(x, transpose(vectors));
  if (kernel == linear) return products;
  products = (products * gamma) + numbers[1];
  return kernel == sigmoid ? activate(products, {Activation::Kind::tanh})
                           : power(products, scalar_like(x, numbers[2]));
}

// Each pair of classes has a score, and a vote for the first if that is positive. As in LIBSVM, a
// class's vectors have a row of coefficients for each other class.
void classify_by_vectors(Call& call) {
  const Tensor x = features_of(call);
  const Tensor labels = class_labels(call);
  const Shape counts = as_shape(call.list("vectors_per_class"));
  const std::size_t classes = labels.size();
  const Tensor offsets = listed_reals(call, "rho");
  if (counts.size() != classes || offsets.size() != classes * (classes - 1) / 2) {
    throw InvalidArgument("its classes, vectors_per_class and rho do not fit each other");
  }
  const Tensor stored = listed_reals(call, "coefficients");
  const std::size_t vectors = stored.size() / (classes - 1);
  const std::vector<float> coefficients = stored.download().values;
  Shape owners;
  std::vector<std::array<std::size_t, 2>> pairs;
  for (std::size_t first = 0; first < classes; ++first) {
    owners.resize(std::min(owners.size() + std::min(counts[first], vectors), vectors + 1), first);
    for (std::size_t second = first + 1; second < classes; ++second)
      pairs.push_back({first, second});
  }
  if (owners.size() != vectors)
    throw InvalidArgument("its coefficients do not fit its vectors_per_class");

  const Tensor weights = call.table_of_reals({vectors, pairs.size()}, [&](std::size_t i) {
    const auto [first, second] = pairs[i % pairs.size()];
    const std::size_t vector = i / pairs.size();
    if (owners[vector] == first) return coefficients[((second - 1) * vectors) + vector];
    return owners[vector] == second ? coefficients[(first * vectors) + vector] : 0.0F;
  });
  const Tensor support = listed_reals(call, "support_vectors").reshape({vectors, x.shape()[1]});
  const Tensor scores = matmul(kernel_values(call, x, support), weights, {offsets});
  const Tensor first_wins = greater(scores, scalar_like(x, 0));
  const auto votes = [&](const Tensor& wins, std::size_t side) {
    return matmul(wins, call.table_of_reals({pairs.size(), classes}, [&](std::size_t i) {
      return pairs[i / classes][side] == i % classes ? 1.0 : 0.0;
    }));
  };
  const Tensor first_votes = votes(first_wins, 0);
  call.add_result(best_labels(labels, first_votes + votes(1 - first_wins, 1)));
  std::ignore = call.choice("post_transform", {"NONE"});
  call.add_result(classes == 2 ? scores * call.constant(std::vector<float>{-1, 1}) : scores);
}

void extract_features(Call& call) {
  const Tensor& x = call.tensor(0);
  const std::size_t axis = axis_of(-1, x.shape().size());
  const Tensor indices = checked_indices(call.tensor(1), x.shape()[axis]);
  const Tensor picked = take(x, axis, indices.reshape({indices.size()}));
  call.add_result(axis == 0 ? picked.reshape({1, picked.size()}) : picked);
}

void keep_as_matrix(Call& call) {
  call.ignore("classlabels_int64s");
  call.ignore("classlabels_strings");
  call.add_result(call.tensor(0));
}

}  // namespace

std::span<const Operator> classical_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"ArrayFeatureExtractor", extract_features, 2},
      {"LinearClassifier", classify_linearly},
      {"LinearRegressor", regress_linearly},
      {"Normalizer", normalize_features},
      {"Scaler", scale_features},
      {"SVMClassifier", classify_by_vectors},
      {"ZipMap", keep_as_matrix},
  });
  return table;
}

}  // namespace firth::ml::onnx
