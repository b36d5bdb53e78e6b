#include "firth/opencl/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/os/system.hpp"
#include "base/text.hpp"
#include "firth/opencl/error.hpp"
#include "opencl/binary_cache.hpp"
#include "opencl/build.hpp"
#include "opencl/properties.hpp"
#include "opencl/state.hpp"

namespace firth {

struct detail::ProgramState {
  opencl::ContextPointer context;
  Handle<_cl_program> handle;
  std::vector<opencl::Signature> signatures;  ///< Sorted by name.
  std::string log;
  bool from_cache = false;
};

namespace opencl {
namespace {

using detail::ContextState;
using detail::ProgramState;
using ProgramHandle = detail::Handle<_cl_program>;

std::vector<cl_device_id> native_devices(const ContextState& context) {
  std::vector<cl_device_id> ids(context.devices.size());
  std::transform(context.devices.begin(), context.devices.end(), ids.begin(),
                 [](const Device& device) { return device.native(); });
  return ids;
}

detail::Handle<_cl_kernel> create_kernel(const ProgramState& program, const std::string& name) {
  cl_program native = program.handle.get();
  cl_int code = CL_SUCCESS;
  detail::Handle kernel(api(native).clCreateKernel(native, name.c_str(), &code));
  if (code != CL_SUCCESS) fail(code, "clCreateKernel of " + name, program.context->first_device());
  return kernel;
}

std::vector<Signature> read_signatures(const ProgramState& program) {
  cl_program native = program.handle.get();
  const auto get = required(api(native).clGetProgramInfo, "clGetProgramInfo");
  const std::string list = query_text(get, native, CL_PROGRAM_KERNEL_NAMES);
  std::vector<std::string_view> names = split(list, ';');
  std::sort(names.begin(), names.end());
  std::vector<Signature> signatures;
  for (const std::string_view name : names) {
    if (name.empty()) continue;
    signatures.push_back(read_signature(create_kernel(program, std::string(name)).get()));
  }
  return signatures;
}

// "file:line" for a line of the joined source, by the last #line before it.
std::string place_as_written(const SourceText& source, std::size_t joined_line) {
  constexpr std::string_view directive = "#line ";
  const std::vector<std::string_view> lines = split(source.text, '\n');
  for (std::size_t index = std::min(joined_line, lines.size()); index-- > 0;) {
    const std::string_view line = lines[index];
    const std::vector<std::string_view> parts = split(line, '"');
    if (!line.starts_with(directive) || parts.size() != 3) continue;
    std::size_t first = 0;
    std::from_chars(line.data() + directive.size(), line.data() + line.size(), first);
    return fmt::format("{}:{}", parts[1], first + joined_line - index - 2);
  }
  return fmt::format("{}:{}", source.name, joined_line);
}

// NVIDIA's compiler ignores #line, and calls the joined source "<kernel>".
std::string with_places_as_written(std::string log, const SourceText& source) {
  constexpr std::string_view marker = "<kernel>:";
  for (std::size_t at = 0; (at = log.find(marker, at)) != std::string::npos; ++at) {
    std::size_t line = 0;
    const auto [end, error] =
        std::from_chars(log.data() + at + marker.size(), log.data() + log.size(), line);
    if (error != std::errc()) continue;
    log.replace(at, end - (log.data() + at), place_as_written(source, line));
  }
  return log;
}

// The devices' logs, each different one once.
std::string read_log(const ProgramState& program) {
  cl_program native = program.handle.get();
  std::string all;
  for (const Device& device : program.context->devices) {
    const std::string log = query_text(api(native).clGetProgramBuildInfo, native, device.native(),
                                       CL_PROGRAM_BUILD_LOG);
    if (all.find(log) == std::string::npos) all += (all.empty() ? "" : "\n") + log;
  }
  return all;
}

const Device& first_failed_device(const ProgramState& program) {
  cl_program native = program.handle.get();
  for (const Device& device : program.context->devices) {
    if (query<cl_build_status>(api(native).clGetProgramBuildInfo, native, device.native(),
                               CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR) {
      return device;
    }
  }
  return program.context->devices.front();
}

cl_int compile(cl_program program, const std::string& flags) {
  return api(program).clBuildProgram(program, 0, nullptr, flags.c_str(), nullptr, nullptr);
}

ProgramState build_from_source(const ContextPointer& context, const SourceText& source,
                               const std::string& flags) {
  cl_context native = context->handle.get();
  const char* text = source.text.c_str();
  const std::size_t length = source.text.size();
  cl_int code = CL_SUCCESS;
  ProgramState program{context, ProgramHandle(api(native).clCreateProgramWithSource(
                                    native, 1, &text, &length, &code))};
  check(code, "clCreateProgramWithSource", context->first_device());

  code = compile(program.handle.get(), flags);
  program.log = with_places_as_written(read_log(program), source);
  if (code == CL_BUILD_PROGRAM_FAILURE || code == CL_INVALID_BUILD_OPTIONS) {
    throw BuildError(fmt::format("clBuildProgram of {} with \"{}\" failed on {}: {}", source.name,
                                 flags, first_failed_device(program).name(), describe_code(code)),
                     code, program.log);
  }
  check(code, "clBuildProgram", context->first_device());
  program.signatures = read_signatures(program);
  return program;
}

// Empty if the driver rejects the binaries.
std::optional<ProgramState> build_from_binaries(const ContextPointer& context,
                                                CompiledProgram compiled,
                                                const std::string& flags) {
  const std::vector<cl_device_id> ids = native_devices(*context);
  if (compiled.binaries.size() != ids.size()) return std::nullopt;
  std::vector<std::size_t> sizes;
  std::vector<const unsigned char*> starts;
  for (const std::string& binary : compiled.binaries) {
    sizes.push_back(binary.size());
    starts.push_back(reinterpret_cast<const unsigned char*>(binary.data()));
  }
  cl_context native = context->handle.get();
  cl_int code = CL_SUCCESS;
  ProgramHandle handle(
      api(native).clCreateProgramWithBinary(native, static_cast<cl_uint>(ids.size()), ids.data(),
                                            sizes.data(), starts.data(), nullptr, &code));
  if (code != CL_SUCCESS || compile(handle.get(), flags) != CL_SUCCESS) return std::nullopt;
  return ProgramState{context, std::move(handle), std::move(compiled.signatures),
                      std::move(compiled.log), true};
}

// Empty unless the driver gives one for each of the context's devices, in their order.
std::vector<std::string> read_binaries(const ProgramState& program) {
  cl_program native = program.handle.get();
  const DriverCall call;
  const auto get = api(native, call).clGetProgramInfo;
  const std::vector<cl_device_id> ids = native_devices(*program.context);
  if (query_array<cl_device_id>(get, native, CL_PROGRAM_DEVICES) != ids) return {};
  const auto sizes = query_array<std::size_t>(get, native, CL_PROGRAM_BINARY_SIZES);
  if (sizes.size() != ids.size() || std::count(sizes.begin(), sizes.end(), 0) != 0) return {};

  std::vector<std::string> binaries(sizes.size());
  std::vector<char*> starts;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    binaries[i].resize(sizes[i]);
    starts.push_back(binaries[i].data());
  }
  const cl_int code = get(native, CL_PROGRAM_BINARIES, starts.size() * sizeof(char*),
                          static_cast<void*>(starts.data()), nullptr);
  return code == CL_SUCCESS ? binaries : std::vector<std::string>();
}

// Asked for a binary, PoCL compiles every kernel of the program once more, used or not. For several
// kernels that costs seconds, to save the few hundredths that a hit in its own cache takes.
bool is_worth_storing(const ProgramState& program) {
  const bool is_pocl = vendor_key(program.context->devices.front().info().platform) == "pocl";
  return !is_pocl || program.signatures.size() <= 1 || os::environment("POCL_KERNEL_CACHE") == "0";
}

// A query that failed once should not be remembered.
bool has_all_parameters(const Signature& signature) {
  return std::ranges::none_of(signature.parameters, [](const Parameter& each) {
    return each.space == AddressSpace::unknown || each.name.empty() || each.type.empty();
  });
}

ProgramState build_through_cache(const BinaryCache& cache, const ContextPointer& context,
                                 const SourceText& source, const std::string& flags) {
  const std::string key = cache_key(source.text, flags, context->devices);
  if (std::optional<CompiledProgram> compiled = cache.load(key)) {
    if (auto program = build_from_binaries(context, std::move(*compiled), flags)) {
      return std::move(*program);
    }
    cache.evict(key);
  }
  ProgramState program = build_from_source(context, source, flags);
  if (!is_worth_storing(program) || !std::ranges::all_of(program.signatures, has_all_parameters)) {
    return program;
  }
  const CompiledProgram compiled{read_binaries(program), program.signatures, program.log};
  if (!compiled.binaries.empty()) cache.store(key, compiled);
  return program;
}

}  // namespace

Program build_program(const ContextPointer& context, const SourceText& source,
                      const BuildOptions& options) {
  const std::string flags(trim(options.flags + " -cl-kernel-arg-info"));
  const std::optional<BinaryCache> cache =
      options.cache && source.self_contained ? BinaryCache::from_environment() : std::nullopt;

  ProgramState program = cache ? build_through_cache(*cache, context, source, flags)
                               : build_from_source(context, source, flags);
  const std::string_view known = source.self_contained ? source.text : std::string_view();
  for (Signature& signature : program.signatures) resolve_types(signature, known, flags);
  if (options.measure_types) measure_types(context, source, options, program.signatures);
  return Program(std::make_shared<ProgramState>(std::move(program)));
}

Program adopt_program(const ContextPointer& context, cl_program program) {
  ProgramState state{context, ProgramHandle::share(program)};
  state.signatures = read_signatures(state);
  state.log = read_log(state);
  return Program(std::make_shared<ProgramState>(std::move(state)));
}

}  // namespace opencl

Program::Program(std::shared_ptr<const detail::ProgramState> state) noexcept
    : state_(std::move(state)) {}

cl_program Program::native() const noexcept {
  return state_->handle.get();
}

Kernel Program::kernel(std::string_view name) const {
  std::string others;
  for (const opencl::Signature& signature : state_->signatures) {
    if (signature.name == name) {
      return opencl::make_kernel(state_->context, opencl::create_kernel(*state_, signature.name),
                                 signature);
    }
    others += (others.empty() ? "" : ", ") + signature.name;
  }
  throw InvalidArgument(fmt::format("the program has no kernel \"{}\"; it has {}", name,
                                    others.empty() ? "none" : others));
}

std::vector<std::string> Program::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(state_->signatures.size());
  for (const opencl::Signature& signature : state_->signatures) names.push_back(signature.name);
  return names;
}

const std::string& Program::log() const noexcept {
  return state_->log;
}

bool Program::from_cache() const noexcept {
  return state_->from_cache;
}

}  // namespace firth
