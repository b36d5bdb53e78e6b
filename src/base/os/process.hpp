// This process: where it lives, what it may touch, and its children.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/os/file.hpp"

namespace firth::os {

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

/// The folder of the running executable, if the system tells.
[[nodiscard]] std::optional<std::filesystem::path> executable_folder();

/// An environment variable that holds a path, in whatever script, unless it is unset or empty.
[[nodiscard]] std::optional<std::filesystem::path> environment_path(const char* name);

/// Where this user's programs keep their caches. It may not exist.
[[nodiscard]] std::optional<std::filesystem::path> user_cache_folder();

/// Whether this process may open `path` for reading and writing. Nothing is opened.
[[nodiscard]] bool may_read_and_write(const std::filesystem::path& path);

/// From now on, was_forked() is true in every process that is forked from this one.
void watch_for_fork();

/// Costs no system call.
[[nodiscard]] bool was_forked() noexcept;

/// Has exit() call `function`, perhaps more than once. On the main thread, as when main() returns,
/// that is before any static object is destroyed; on another, before those that exist by now. A
/// process has one such function. Windows ends other threads first, and does not call it.
void call_at_start_of_exit(void (*function)());

struct ChildResult {
  enum class End : std::uint8_t { returned, crashed, hung };

  End end = End::returned;
  std::string text;  ///< What the work returned; or, if it crashed, how.
};

/// Runs `work` in a forked child, which is killed after `patience`. The caller has no other thread.
/// Windows cannot fork, and runs it in this process. Throws Error if no child can be started.
[[nodiscard]] ChildResult run_in_child(const std::function<std::string()>& work,
                                       std::chrono::milliseconds patience);

/// Runs `work` in a child that no signal to this process or its group reaches, and waits for it.
/// `work` may only make system calls: it must not allocate, lock or throw. Where there can be no
/// such child, as on Windows, it is not run.
void run_sheltered(const std::function<void()>& work) noexcept;

/// Held by one process or thread at a time, among those that name the same file. The file exists
/// while the lock is held; one that a kill leaves behind holds nobody up. Where the file cannot be
/// made or locked, nothing is held.
class FileLock {
 public:
  FileLock(Path path, const WhileWaiting& while_waiting);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  Path path_;
  std::intptr_t handle_ = -1;
};

}  // namespace firth::os
