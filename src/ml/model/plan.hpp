// A model at one set of input shapes, as a list of primitives that any back end can run.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "ml/tensor/backend.hpp"

namespace firth::ml {

inline constexpr std::size_t no_slot = SIZE_MAX;

/// The values of an input, a constant or a result.
struct Slot {
  std::size_t size = 0;
  StoragePointer constant;  ///< On the host.
};

/// Only the parts of a concatenation share an output.
struct Step {
  Primitive primitive;
  std::array<std::size_t, operand::count> in{};
  std::size_t out = no_slot;
  std::vector<std::size_t> last_uses;  ///< The slots that can be let go after it.
};

struct Plan {
  struct Output {
    Shape shape;
    std::size_t slot = no_slot;
  };

  std::size_t inputs = 0;  ///< They have the first slots.
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<Output> outputs;

  double operations = 0;  ///< As schedule::Work counts them.
  std::size_t peak = 0;   ///< The most values that are held at once, constants aside.
};

using TracedFunction = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

/// Calls `function` with tensors that have shapes and no values, and notes what it does with them.
/// Its constants are on `host`, where what it does with them alone is done at once.
[[nodiscard]] Plan trace(const TracedFunction& function, std::span<const Shape> shapes,
                         const TensorDevice& host);

/// Moves into each product and convolution the scales, biases, residuals and activation that follow
/// it, and into each other Map the activation. Batch normalisation is a scale and a bias.
void fuse(Plan& plan);

/// Whether a batch can be run in parts, judging by the plans for two batch sizes that are distinct
/// primes. Each sample must be treated alike, apart from the others, and whatever their number.
[[nodiscard]] bool treats_samples_apart(const Plan& plan, std::size_t samples, const Plan& other,
                                        std::size_t other_samples);

}  // namespace firth::ml
