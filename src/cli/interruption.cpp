#include "interruption.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace firth::cli {
namespace {

std::atomic<int> noted_signal = 0;  // A signal handler can reach nothing but a global.

void note_signal(int number) {
  noted_signal = number;
  std::signal(number, SIG_DFL);
}

void defer_signal(int number) {
  // What is ignored, as under nohup, stays so.
  if (std::signal(number, note_signal) == SIG_IGN) std::signal(number, SIG_IGN);
}

}  // namespace

void defer_interruption() {
  defer_signal(SIGINT);
  defer_signal(SIGTERM);
#ifdef SIGHUP
  defer_signal(SIGHUP);
#endif
#ifdef SIGBREAK
  defer_signal(SIGBREAK);
#endif
#ifdef SIGXFSZ
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a failed write like any other.
#endif
}

void defer_broken_pipe() {
#ifdef SIGPIPE
  const auto note = [](int number) { noted_signal = number; };
  if (std::signal(SIGPIPE, note) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
#endif
}

void throw_if_interrupted(std::string_view consequence) {
  if (noted_signal != 0) throw std::runtime_error("interrupted; " + std::string(consequence));
}

void end_if_interrupted() noexcept {
  if (noted_signal == 0) return;
#ifdef _WIN32
  constexpr unsigned ended_by_control_c = 0xC000013A;
  std::_Exit(static_cast<int>(ended_by_control_c));
#else
  std::signal(noted_signal, SIG_DFL);
  std::raise(noted_signal);
#endif
}

}  // namespace firth::cli
