#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "firth/opencl/context.hpp"
#include "firth/opencl/program.hpp"

namespace firth::schedule {

/// A context, and the programs that have been built in it. Several threads may use it at once.
class ProgramCache {
 public:
  explicit ProgramCache(Context context) : context_(std::move(context)) {}

  /// That of shared_context().
  [[nodiscard]] static std::shared_ptr<ProgramCache> shared(const Device& device);

  /// The same, but null if nothing has asked for that context yet.
  [[nodiscard]] static std::shared_ptr<ProgramCache> shared_if_open(const Device& device);

  [[nodiscard]] const Context& context() const noexcept { return context_; }

  /// Builds `source` with `flags`, unless that has been done.
  [[nodiscard]] Program program(const EmbeddedSource& source, const std::string& flags) {
    const std::scoped_lock lock(mutex_);
    const std::pair<const void*, std::string> key{source.files.data(), flags};
    if (!built_.contains(key)) {
      built_.emplace(key, context_.build(source, {.flags = flags, .measure_types = false}));
    }
    return built_.at(key);
  }

 private:
  Context context_;
  std::mutex mutex_;
  std::map<std::pair<const void*, std::string>, Program> built_;
};

}  // namespace firth::schedule
