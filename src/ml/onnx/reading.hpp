#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>

#include "ml/onnx/graph.hpp"

namespace firth::ml::onnx {

/// How many branches of an If may lie within each other.
inline constexpr std::size_t deepest_branch = 16;

/// Counts things that take far more memory than their bytes in a file.
class Limit {
 public:
  Limit(std::size_t most, const char* what) noexcept : most_(most), what_(what) {}

  /// Throws InvalidArgument for one more than the most.
  void count();

 private:
  std::size_t most_;
  const char* what_;
  std::size_t counted_ = 0;
};

/// What the functions that read one model share.
struct Reading {
  std::optional<TensorDevice> host;  ///< Where constants are put, if any are read.
  Graph graph;

  Limit nodes{100'000, "nodes"};
  Limit constants{100'000, "constants"};
  Limit details{500'000, "inputs, outputs, axes and attributes"};

  /// The bytes that have been read from each file of weights.
  std::map<std::filesystem::path, std::uint64_t> external_bytes{};

  /// The position of each of the graph's strings.
  std::map<std::string_view, std::int64_t> string_positions{};
};

}  // namespace firth::ml::onnx
