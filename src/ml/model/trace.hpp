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
  Precision precision = Precision::float32;
};

/// Only the parts of a concatenation, or of a gradient, share an output.
struct Instruction {
  Primitive primitive;
  std::array<std::size_t, operand::count> in{};
  std::size_t out = no_slot;
  std::vector<std::size_t> last_uses;  ///< The slots that can be released after it.
};

struct Trace {
  struct Output {
    Shape shape;
    std::size_t slot = no_slot;
    ElementType type = ElementType::float32;
  };

  std::size_t inputs = 0;  ///< They have the first slots.
  std::vector<Slot> slots;
  std::vector<Instruction> instructions;
  std::vector<Output> outputs;

  double operations = 0;  ///< As schedule::Work counts them.
  std::size_t peak = 0;   ///< The most values that are held at once, constants aside.
};

/// The arithmetic of a primitive that reads `operand_size` values of its first operand, as
/// schedule::Work counts it.
[[nodiscard]] double operations_of(const Primitive& primitive, std::size_t operand_size,
                                   std::size_t result_size);

/// An instruction takes about 600 bytes, with its slot.
inline constexpr std::size_t most_instructions_in_a_run = 2'000'000;

struct TraceInput {
  Shape shape;
  ElementType type = ElementType::float32;
};

using TracedFunction = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

/// Calls `function` with tensors that have shapes and no values, and records what it does with
/// them. Its constants are on `host`, and operations on constants alone are computed there at once.
/// Throws TooLarge rather than record more than `most_instructions`.
[[nodiscard]] Trace record_trace(const TracedFunction& function, std::span<const TraceInput> inputs,
                                 const TensorDevice& host, std::size_t most_instructions);

/// Moves into each product and convolution the scales, biases, residuals and activation that follow
/// it, and into each other Map the activation. Batch normalisation is a scale and a bias.
void fuse(Trace& trace);

/// Whether a batch can be run in slices, judging by the traces for two batch sizes that are
/// distinct primes. Each sample must be treated alike, apart from the others, and whatever their
/// number.
[[nodiscard]] bool samples_are_independent(const Trace& trace, std::size_t samples,
                                           const Trace& other, std::size_t other_samples);

}  // namespace firth::ml
