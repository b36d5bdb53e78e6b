// Preloaded into the command by test_safety.py, to make one of its steps of writing go wrong.
//
// FIRTH_TEST_FAULT is "STEP SIGNAL [WHOM]". The signal is sent just before the STEPth call that
// changes the disk. With the signal 0 the call fails as on a full disk, and so does every later try
// to rename the same file. Where a child makes the call, WHOM is 0 for the process group that the
// command leads, 1 for the child, and 2 for both.
#include <dlfcn.h>
#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

const pid_t command = getpid();

void send(int signal, long whom) {
  const bool child = getpid() != command;
  if (child && whom != 1) kill(-command, signal);
  if (!child || whom != 0) static_cast<void>(std::raise(signal));
}

bool fails(const char* function, const char* renamed) {
  static std::atomic<long> steps = 0;
  static std::array<char, 4096> stuck{};
  if (*renamed != '\0' && std::strcmp(renamed, stuck.data()) == 0) return true;
  char* rest = std::getenv("FIRTH_TEST_FAULT");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  if (rest == nullptr || ++steps != std::strtol(rest, &rest, 10)) return false;
  static_cast<void>(std::fprintf(stderr, "fault at %s\n", function));
  const auto signal = static_cast<int>(std::strtol(rest, &rest, 10));
  if (signal == 0) std::strncpy(stuck.data(), renamed, stuck.size() - 1);
  if (signal != 0) send(signal, std::strtol(rest, nullptr, 10));
  return signal == 0;
}

template <class Result, class... Arguments>
Result step(const char* function, const char* renamed, Arguments... arguments) {
  if (fails(function, renamed)) {
    errno = ENOSPC;
    return -1;
  }
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, function))(arguments...);
}

}  // namespace

// Each takes the place of the C library's function whose name follows it.
extern "C" {
ssize_t faulty_write(int file, const void* bytes, size_t count) __asm__("write");
ssize_t faulty_pwrite(int file, const void* bytes, size_t count, off_t at) __asm__("pwrite");
int faulty_fsync(int file) __asm__("fsync");
int faulty_mkdir(const char* path, mode_t mode) __asm__("mkdir");
int faulty_linkat(int a, const char* from, int b, const char* to, int flags) __asm__("linkat");
int faulty_rename(const char* from, const char* to) __asm__("rename");
int faulty_renameat2(int a, const char* from, int b, const char* to,
                     unsigned flags) __asm__("renameat2");

ssize_t faulty_write(int file, const void* bytes, size_t count) {
  return step<ssize_t>("write", "", file, bytes, count);
}

ssize_t faulty_pwrite(int file, const void* bytes, size_t count, off_t at) {
  return step<ssize_t>("pwrite", "", file, bytes, count, at);
}

int faulty_fsync(int file) {
  return step<int>("fsync", "", file);
}

int faulty_mkdir(const char* path, mode_t mode) {
  return step<int>("mkdir", "", path, mode);
}

int faulty_linkat(int a, const char* from, int b, const char* to, int flags) {
  return step<int>("linkat", "", a, from, b, to, flags);
}

int faulty_rename(const char* from, const char* to) {
  return step<int>("rename", from, from, to);
}

int faulty_renameat2(int a, const char* from, int b, const char* to, unsigned flags) {
  return step<int>("renameat2", from, a, from, b, to, flags);
}
}
