#include "opencl/cuda/ptx.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>

#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::opencl::cuda {
namespace {

// OpenCL's launches set %envreg0 to 8: the offsets of the groups and of the work-items, and the
// number of groups, in three dimensions each.
constexpr std::array launch_registers{"0", "0",         "0",         "0",        "0",
                                      "0", "%nctaid.x", "%nctaid.y", "%nctaid.z"};

// Only where `word` is not the start of a longer one.
void replace_word(std::string& text, std::string_view word, std::string_view with) {
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    const auto next = static_cast<unsigned char>(text[at + word.size()]);
    if (std::isalnum(next) == 0 && next != '_') text.replace(at, word.size(), with);
  }
}

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

[[noreturn]] void refuse_ptx(std::string_view reason) {
  throw DeviceError(
      fmt::format("CUDA cannot run what NVIDIA's OpenCL has compiled, since {}", reason));
}

}  // namespace

std::string ptx_for_cuda(std::string ptx) {
  if (!mentions(ptx, ".target")) refuse_ptx("it is not PTX");
  for (std::size_t i = 0; i < launch_registers.size(); ++i) {
    replace_word(ptx, fmt::format("%envreg{}", i), launch_registers[i]);
  }
  if (mentions(ptx, "%envreg")) refuse_ptx("it reads a register that only OpenCL sets");
  // CUDA cannot pass a buffer as constant memory. Such a pointer may also point to a table.
  if (mentions(ptx, ".ptr .const")) {
    replace_word(ptx, "ld.const", "ld.global.nc");
    replace_word(ptx, ".const", ".global");
  }
  return ptx;
}

std::vector<bool> buffer_parameters(std::string_view ptx, std::string_view kernel) {
  const std::size_t start = ptx.find(fmt::format(".entry {}(", kernel));
  if (start == std::string_view::npos) refuse_ptx(fmt::format("it has no entry {}", kernel));
  std::vector<bool> are_buffers;
  for (const std::string_view each : split(ptx.substr(start, ptx.find(')', start) - start), ',')) {
    if (mentions(each, ".shared")) refuse_ptx(fmt::format("{} has a local parameter", kernel));
    if (mentions(each, ".param")) are_buffers.push_back(mentions(each, ".ptr"));
  }
  return are_buffers;
}

}  // namespace firth::opencl::cuda
