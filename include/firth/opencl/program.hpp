#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "firth/opencl/handle.hpp"
#include "firth/opencl/kernel.hpp"

namespace firth {

struct BuildOptions {
  /// For the OpenCL compiler, such as "-D WIDTH=16 -cl-mad-enable".
  std::string flags{};

  /// Where `#include` looks after the including file's own folder.
  std::vector<std::filesystem::path> include_folders{};

  /// Whether to use the cache of compiled programs, which is in FIRTH_CACHE_DIR or else in the
  /// user's cache folder. Trouble with the cache only ever costs time.
  bool cache = true;

  /// Whether to ask the compiler for the sizes of the structs that kernels take, so that arguments
  /// can be checked against them. A program that has such kernels is then compiled twice.
  bool measure_types = true;
};

namespace detail {
struct ProgramState;
}

/// Compiled kernels for all the devices of a context, made by Context::build().
class Program {
 public:
  explicit Program(std::shared_ptr<const detail::ProgramState> state) noexcept;
  [[nodiscard]] _cl_program* native() const noexcept;

  /// Throws InvalidArgument, listing the kernels, if none has that name.
  [[nodiscard]] Kernel kernel(std::string_view name) const;

  /// In alphabetical order.
  [[nodiscard]] std::vector<std::string> kernel_names() const;

  /// The compiler's warnings, if any.
  [[nodiscard]] const std::string& log() const noexcept;

  /// Whether the cache spared the compiler its work.
  [[nodiscard]] bool from_cache() const noexcept;

 private:
  std::shared_ptr<const detail::ProgramState> state_;
};

}  // namespace firth
