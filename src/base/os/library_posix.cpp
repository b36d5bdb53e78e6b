#include "base/os/library.hpp"

#include <dlfcn.h>
#include <pthread.h>

namespace firth::os {
namespace {

std::mutex library_calls;

// At the start, since a fork during a later registration would leave that unfinished in the child.
[[maybe_unused]] const int fork_waits_for_libraries = pthread_atfork(
    [] { library_calls.lock(); }, [] { library_calls.unlock(); }, [] { library_calls.unlock(); });

}  // namespace

std::unique_lock<std::mutex> lock_libraries() {
  return std::unique_lock(library_calls);
}

Library Library::load(const std::string& name) {
  Library library;
  // Local, because two drivers may each bring their own LLVM.
  library.handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) library.error_ = dlerror();
  return library;
}

Library Library::already_loaded() {
  Library library;
  library.handle_ = dlopen(nullptr, RTLD_LAZY);
  return library;
}

Library::AnyFunction Library::find_function(const char* name) const noexcept {
  return reinterpret_cast<AnyFunction>(dlsym(handle_, name));
}

}  // namespace firth::os
