#include <algorithm>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "commands.hpp"
#include "console.hpp"
#include "firth/opencl/start.hpp"
#include "firth/terminal.hpp"
#include "firth/words.hpp"
#include "interruption.hpp"
#include "kernel_checks.hpp"

namespace firth::cli {
namespace {

ExitStatus run_and_report(std::vector<std::string> words) {
  const auto style = [&] {
    return std::ranges::count(words, "--json") > 0 ? Style::json : Style::text;
  };
  const auto fail = [&](const std::string& message, ExitStatus status) {
    print_message("firth: " + message + '\n');
    if (style() == Style::json) print_json_error(message);
    return status;
  };
  try {
    detail::serve_driver_checks(words, kernel_checks);
    words = expand_word_files(words);
    return run_command_line(words, style());
  } catch (const UsageError& error) {
    return fail(printable_line(error.what()), ExitStatus::wrong_usage);
  } catch (const DeviceError& error) {
    return fail(error.what(), ExitStatus::failed);  // It may have several lines.
  } catch (const std::bad_alloc&) {
    return fail("out of memory", ExitStatus::failed);
  } catch (const std::exception& error) {
    return fail(printable_line(error.what()), ExitStatus::failed);
  }
}

}  // namespace
}  // namespace firth::cli

int main(int argc, char** argv) {
  firth::detail::favour_quick_gpu_start();
  try {
    const auto status = firth::cli::run_and_report(firth::detail::command_words(argc, argv));
    firth::cli::end_if_interrupted();
    return static_cast<int>(status);
  } catch (const std::exception&) {
    return static_cast<int>(firth::cli::ExitStatus::failed);  // Reporting a failure failed too.
  }
}
