#include "firth/split_kernel.hpp"

#include "schedule/split/kernel_runner.hpp"

namespace firth {

SplitKernel::SplitKernel(std::string_view source, std::string_view name,
                         const SplitOptions& options)
    : runner_(std::make_unique<schedule::KernelRunner>(
          opencl::expand_text(source, options.build.include_folders), name, options)) {}

SplitKernel::SplitKernel(const EmbeddedSource& source, std::string_view name,
                         const SplitOptions& options)
    : runner_(std::make_unique<schedule::KernelRunner>(
          opencl::expand_embedded(source, options.build.include_folders), name, options)) {}

SplitKernel SplitKernel::from_file(const std::filesystem::path& path, std::string_view name,
                                   const SplitOptions& options) {
  return SplitKernel(std::make_unique<schedule::KernelRunner>(
      opencl::expand_file(path, options.build.include_folders), name, options));
}

SplitKernel::SplitKernel(std::unique_ptr<schedule::KernelRunner> runner) noexcept
    : runner_(std::move(runner)) {}

SplitKernel::SplitKernel(SplitKernel&& other) noexcept = default;
SplitKernel& SplitKernel::operator=(SplitKernel&& other) noexcept = default;
SplitKernel::~SplitKernel() = default;

schedule::KernelRunner& SplitKernel::runner() const {
  if (!runner_) throw InvalidArgument("this SplitKernel has been moved from");
  return *runner_;
}

std::vector<DeviceShare> SplitKernel::run(Range global, Range group,
                                          std::span<const detail::HostArgument> arguments) {
  return runner().run(global, group, arguments);
}

const detail::Signature& SplitKernel::signature() const {
  return runner().traits().signature;
}

const std::string& SplitKernel::log() const {
  return runner().traits().log;
}

std::span<const std::string> SplitKernel::warnings() const noexcept {
  return runner_ ? runner_->warnings() : std::span<const std::string>();
}

}  // namespace firth
