// PoCL never frees parts of its compiler, which LeakSanitizer would report. This also hides a
// leaked OpenCL object, so tests/opencl counts handles on a driver of its own.

// NOLINTNEXTLINE(readability-identifier-naming): the sanitizer looks for this name.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}
