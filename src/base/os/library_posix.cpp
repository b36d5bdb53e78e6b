#include "base/os/library.hpp"

#include <dlfcn.h>

namespace firth::os {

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
