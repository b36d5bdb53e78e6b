#include "firth/split_kernel.hpp"

#include "schedule/split/kernel_runner.hpp"

namespace firth {

SplitKernel::SplitKernel(std::string_view source, std::string_view name,
                         const SplitOptions& options)
    : SplitKernel(std::make_unique<schedule::KernelRunner>(
          [&](const Context& context) { return context.build(source, options.build); }, name,
          options)) {}

SplitKernel::SplitKernel(const EmbeddedSource& source, std::string_view name,
                         const SplitOptions& options)
    : SplitKernel(std::make_unique<schedule::KernelRunner>(
          [&](const Context& context) { return context.build(source, options.build); }, name,
          options)) {}

SplitKernel SplitKernel::from_file(const std::filesystem::path& path, std::string_view name,
                                   const SplitOptions& options) {
  return SplitKernel(std::make_unique<schedule::KernelRunner>(
      [&](const Context& context) { return context.build_file(path, options.build); }, name,
      options));
}

SplitKernel::SplitKernel(std::unique_ptr<schedule::KernelRunner> runner) noexcept
    : runner_(std::move(runner)) {}

SplitKernel::SplitKernel(SplitKernel&& other) noexcept = default;
SplitKernel& SplitKernel::operator=(SplitKernel&& other) noexcept = default;
SplitKernel::~SplitKernel() = default;

std::vector<DeviceShare> SplitKernel::run(Range global,
                                          std::initializer_list<detail::HostArgument> arguments) {
  if (!runner_) throw InvalidArgument("this SplitKernel has been moved from");
  return runner_->run(global, arguments);
}

std::span<const std::string> SplitKernel::warnings() const noexcept {
  return runner_ ? runner_->warnings() : std::span<const std::string>();
}

}  // namespace firth
