#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>

#include "commands.hpp"
#include "findings.hpp"

namespace firth::cli {
namespace {

bool is_problem(const Finding& finding) {
  return finding.severity == Severity::problem;
}

Json diagnosis_json(const Diagnosis& diagnosis, bool healthy) {
  Json checks = Json::array();
  for (const DeviceCheck& check : diagnosis.devices) {
    checks.push_back({{"id", check.id},
                      {"name", check.name},
                      {"launch_seconds", check.launch_seconds},
                      {"upload_bytes_per_second", check.upload_bytes_per_second},
                      {"download_bytes_per_second", check.download_bytes_per_second}});
  }
  return {{"ok", healthy}, {"devices", checks}, {"findings", findings_json(diagnosis.findings)}};
}

std::string diagnosis_text(const Diagnosis& diagnosis, bool healthy) {
  std::string text;
  if (diagnosis.devices.empty()) text = "No OpenCL device works. firth still filters on the CPU.\n";
  for (const DeviceCheck& check : diagnosis.devices) {
    text += fmt::format(
        "ok: {} ({})\n  launch and wait {:.1f} us, upload {:.1f} GB/s, download {:.1f} GB/s\n",
        check.name, check.id, check.launch_seconds * 1e6, check.upload_bytes_per_second / 1e9,
        check.download_bytes_per_second / 1e9);
  }
  return text + findings_text(diagnosis.findings) + (healthy ? "\nNo problem found.\n" : "");
}

DiagnoseOptions diagnose_options(const DoctorArguments& arguments) {
  if (!arguments.timeout) return {};
  if (!(*arguments.timeout > 0 && *arguments.timeout <= 86400)) {
    throw UsageError("--timeout: must be above 0 and at most 86400 seconds");
  }
  const std::chrono::duration<double> timeout(*arguments.timeout);
  return {.patience = std::chrono::ceil<std::chrono::milliseconds>(timeout)};
}

}  // namespace

ExitStatus run(const DoctorArguments& arguments, Style style) {
  const Diagnosis diagnosis = diagnose(diagnose_options(arguments));
  const bool healthy = std::ranges::none_of(diagnosis.findings, is_problem);
  if (style == Style::json) {
    print_json(diagnosis_json(diagnosis, healthy));
  } else {
    print(diagnosis_text(diagnosis, healthy));
  }
  return healthy ? ExitStatus::done : ExitStatus::failed;
}

Json findings_json(std::span<const Finding> findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"code", finding.code},
                    {"severity", is_problem(finding) ? "problem" : "note"},
                    {"message", finding.message},
                    {"remedy", finding.remedy}});
  }
  return list;
}

std::string findings_text(std::span<const Finding> findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("\n{}: {}\n  {}\n", is_problem(finding) ? "problem" : "note",
                        finding.message, finding.remedy);
  }
  return text;
}

}  // namespace firth::cli
