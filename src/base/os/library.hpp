// Shared libraries that are loaded while the program runs.
#pragma once

#include <mutex>
#include <string>

namespace firth::os {

/// A library is never unloaded: drivers leave threads and exit handlers behind them.
class Library {
 public:
  /// Loads a library by its name or path. Failure gives an empty Library with an error().
  [[nodiscard]] static Library load(const std::string& name);

  /// What the program was linked with, or had preloaded.
  [[nodiscard]] static Library already_loaded();

  explicit operator bool() const noexcept { return handle_ != nullptr; }

  /// Why it could not be loaded, in the system's words.
  [[nodiscard]] const std::string& error() const noexcept { return error_; }

  /// The function of that name as the pointer type `Function`, or null.
  template <class Function>
  [[nodiscard]] Function find(const char* name) const noexcept {
    return handle_ == nullptr ? nullptr : reinterpret_cast<Function>(find_function(name));
  }

 private:
  using AnyFunction = void (*)();
  [[nodiscard]] AnyFunction find_function(const char* name) const noexcept;

  void* handle_ = nullptr;
  std::string error_;
};

/// For calls into a library that is not safe for threads. A fork waits until the lock is free, so
/// that a child never finds it held, or the library in the middle of a call.
[[nodiscard]] std::unique_lock<std::mutex> lock_libraries();

}  // namespace firth::os
