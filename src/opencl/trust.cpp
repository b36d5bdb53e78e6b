#include "opencl/trust.hpp"

#include <fmt/core.h>

#include <optional>

#include "firth/error.hpp"
#include "opencl/discovery.hpp"
#include "opencl/hardware.hpp"
#include "opencl/requests.hpp"
#include "opencl/verdicts.hpp"

namespace firth::opencl {
namespace {

struct Judgement {
  TrustedDevices trusted;
  bool is_complete = false;
};

Judgement by_verdicts(const DriverSearch& search) {
  const std::optional<Verdict> of_drivers = find_verdict(verdict_key(search));
  if (!of_drivers) return {};
  Judgement judgement{.is_complete = true};
  const auto warn_of = [&](const Verdict& verdict) {
    for (const Finding& finding : verdict.findings) {
      judgement.trusted.warnings.push_back(
          fmt::format("{}, so it is not used; see `firth doctor`", finding.message));
    }
  };
  warn_of(*of_drivers);
  load_only(search, of_drivers->drivers);
  for (const Device& device : discover().devices) {
    if (!is_accelerator(device.info())) continue;
    const std::optional<Verdict> verdict = find_verdict(verdict_key(search, device.info()));
    judgement.is_complete = judgement.is_complete && verdict;
    if (verdict) warn_of(*verdict);
    if (verdict && verdict->findings.empty()) judgement.trusted.devices.push_back(device);
  }
  return judgement;
}

void have_examined(const DriverSearch& search, const std::function<bool()>& is_wanted) {
  const Request request{Task::examine, usual_patience, every_driver(search)};
  for (const std::filesystem::path& command : command_candidates()) {
    if (!is_wanted()) return;
    try {
      const Reply reply = send(command, request, is_wanted);
      if (reply.end == Reply::End::answered) return adopt_verdicts(reply.text);
    } catch (const std::exception&) {
      // As with a command of another version, the next may do.
    }
  }
}

}  // namespace

TrustedDevices trusted_accelerators(const std::function<bool()>& is_wanted) {
  // Merely listing devices loads every driver, which for one on the CPU means a whole compiler.
  if (os::was_forked() || !may_have_gpu()) return {};
  const DriverSearch search = plan_driver_search();
  Judgement judgement = by_verdicts(search);
  if (judgement.is_complete) return judgement.trusted;

  const auto start = std::chrono::steady_clock::now();
  have_examined(search, is_wanted);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (!is_wanted()) return {.checking_seconds = taken.count()};

  judgement = by_verdicts(search);
  judgement.trusted.checking_seconds = taken.count();
  if (!judgement.is_complete) {
    judgement.trusted.warnings.emplace_back(
        "a GPU is used only once the firth command has checked it, which it could not; put this "
        "version's command on PATH or in FIRTH_COMMAND, or name the device");
  }
  return judgement.trusted;
}

}  // namespace firth::opencl
