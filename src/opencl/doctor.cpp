// diagnose(): every call into a driver is made in a child process, which answers in JSON.
#include "firth/opencl/doctor.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "firth/error.hpp"
#include "opencl/device_check.hpp"
#include "opencl/findings.hpp"

namespace firth {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, code, severity, message, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceCheck, id, name, launch_seconds, upload_bytes_per_second,
                                   download_bytes_per_second)

namespace opencl {
namespace {

using Json = nlohmann::json;

class Doctor {
 public:
  Doctor(DriverSearch search, const DiagnoseOptions& options)
      : search_(std::move(search)), patience_(options.patience) {}

  Diagnosis run() && {
    drop_broken_drivers();
    const auto survey = ask("driver", "The drivers together", "listing their devices", [&] {
      const Discovery discovery = discover(search_);
      Json listed = Json::array();
      for (const Device& device : discovery.devices) {
        if (device.info().available) listed.push_back({device.id(), device.name()});
      }
      return Json{{"findings", explain(discovery)}, {"devices", listed}};
    });
    if (!survey) return std::move(diagnosis_);

    const bool dropped_any = !diagnosis_.findings.empty();
    for (const Finding& finding : survey->at("findings").get<std::vector<Finding>>()) {
      if (!dropped_any || finding.code != "no_vendor_file") diagnosis_.findings.push_back(finding);
    }
    for (const Json& device : survey->at("devices")) try_device(device.at(0), device.at(1));
    return std::move(diagnosis_);
  }

 private:
  // What `work` answers in a child process; or nothing, and a finding on how the child ended.
  std::optional<Json> ask(const std::string& kind, const std::string& subject, const char* activity,
                          const std::function<Json()>& work) {
    const os::ChildResult result = os::run_in_child(
        [&] { return work().dump(-1, ' ', false, Json::error_handler_t::replace); }, patience_);
    if (result.end == os::ChildResult::End::returned) return Json::parse(result.text);

    const bool hung = result.end == os::ChildResult::End::hung;
    const std::string fate = hung ? fmt::format("gave no answer in {:g} s",
                                                std::chrono::duration<double>(patience_).count())
                                  : fmt::format("crashed ({})", result.text);
    diagnosis_.findings.push_back(
        {.code = kind + (hung ? "_hung" : "_crashed"),
         .message = fmt::format("{} {} while {}", subject, fate, activity),
         .remedy = "Reinstall or update the driver. Until then, set OCL_ICD_VENDORS to a folder "
                   "that holds only the other drivers' vendor files."});
    return std::nullopt;
  }

  // Tries each driver alone, and leaves those that survive in the search.
  void drop_broken_drivers() {
    std::vector<DriverSource> sound;
    for (const DriverSource& source : search_.sources) {
      // The loader would only run into the same broken driver again.
      if (source.kind == DriverSource::Kind::loader && !diagnosis_.findings.empty()) continue;
      const auto answer = ask("driver", describe_source(source), "listing its devices",
                              [&] { return Json(discover({.sources = {source}}).devices.size()); });
      if (answer) sound.push_back(source);
    }
    search_.sources = sound;
  }

  void try_device(const std::string& id, const std::string& name) {
    const std::string subject = fmt::format("{} ({})", name, id);
    const auto answer = ask("device", subject, "running a small kernel", [&] {
      try {
        for (const Device& device : discover(search_).devices) {
          if (device.id() == id) return Json(check_device(device));
        }
        return Json("it is no longer listed");
      } catch (const std::exception& error) {
        return Json(error.what());
      }
    });
    if (!answer) return;
    if (answer->is_object()) {
      diagnosis_.devices.push_back(answer->get<DeviceCheck>());
      return;
    }
    diagnosis_.findings.push_back(
        {.code = "device_failed",
         .message = fmt::format("{} could not run a small kernel: {}", subject,
                                answer->get<std::string>()),
         .remedy = "See whether another program holds the device or its memory; if none does, "
                   "reinstall or update the driver."});
  }

  DriverSearch search_;
  std::chrono::milliseconds patience_;
  Diagnosis diagnosis_;
};

}  // namespace
}  // namespace opencl

Diagnosis diagnose(const DiagnoseOptions& options) {
  if (options.patience.count() <= 0) throw InvalidArgument("the patience must be above zero");
  if (opencl::has_started() && !os::is_windows) {
    throw InvalidArgument(
        "diagnose() must come before any other use of OpenCL in this process; run `firth doctor`");
  }
  return opencl::Doctor(opencl::plan_driver_search(), options).run();
}

}  // namespace firth
