#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "commands.hpp"
#include "findings.hpp"
#include "firth/fir.hpp"
#include "firth/opencl/device.hpp"

namespace firth::cli {
namespace {

struct Inventory {
  std::string native = Fir({1.0}, {.placement = {.device = "cpu"}}).device();
  std::vector<Platform> platforms = firth::platforms();
  std::vector<Device> devices = firth::devices();
  std::optional<Device> best = find_device("opencl");
  std::vector<Finding> findings = explain_missing_devices();
};

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json platform_json(const Platform& platform) {
  return {{"index", platform.index},           {"name", platform.name},
          {"vendor", platform.vendor},         {"version", platform.version},
          {"registered", platform.registered}, {"extensions", platform.extensions}};
}

Json device_json(const DeviceInfo& info) {
  return {{"id", info.id},
          {"platform", info.platform.index},
          {"index", info.index},
          {"name", info.name},
          {"vendor", info.vendor},
          {"type", name_of(info.type)},
          {"available", info.available},
          {"opencl_version", info.opencl_version},
          {"opencl_c_version", info.opencl_c_version},
          {"driver_version", info.driver_version},
          {"uuid", text_or_null(info.uuid)},
          {"pci_address", text_or_null(info.pci_address)},
          {"compute_units", info.compute_units},
          {"clock_mhz", info.clock_mhz},
          {"global_memory", info.global_memory},
          {"cache_memory", info.cache_memory},
          {"local_memory", info.local_memory},
          {"constant_memory", info.constant_memory},
          {"max_allocation", info.max_allocation},
          {"slice_alignment", info.slice_alignment},
          {"unified_memory", info.unified_memory},
          {"max_group_size", info.max_group_size},
          {"max_group_shape", info.max_group_shape},
          {"max_sub_devices", info.max_sub_devices},
          {"float64", info.float64},
          {"extensions", info.extensions}};
}

Json inventory_json(const Inventory& inventory) {
  Json all = {{"native", {{"id", "cpu"}, {"name", inventory.native}}},
              {"best", inventory.best ? Json(inventory.best->id()) : Json()},
              {"platforms", Json::array()},
              {"devices", Json::array()},
              {"findings", findings_json(inventory.findings)}};
  for (const Platform& each : inventory.platforms) all["platforms"].push_back(platform_json(each));
  for (const Device& each : inventory.devices) all["devices"].push_back(device_json(each.info()));
  return all;
}

using DeviceRow = std::array<std::string, 8>;

DeviceRow device_row(const DeviceInfo& info) {
  return {info.id,
          fmt::format("{}:{}", info.platform.index, info.index),
          std::string(name_of(info.type)),
          info.name + (info.available ? "" : " (unusable)"),
          std::to_string(info.compute_units),
          fmt::format("{:.1f} GiB", static_cast<double>(info.global_memory) / (1U << 30U)),
          info.float64 ? "yes" : "no",
          info.driver_version};
}

std::string device_table(const Inventory& inventory) {
  std::vector<DeviceRow> rows = {
      {"ID", "INDEX", "TYPE", "NAME", "UNITS", "MEMORY", "FLOAT64", "DRIVER"},
      {"cpu", "-", "native", inventory.native, "-", "-", "yes", "-"}};
  for (const Device& device : inventory.devices) rows.push_back(device_row(device.info()));

  std::array<std::size_t, std::tuple_size_v<DeviceRow>> widths{};
  for (const DeviceRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const DeviceRow& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      text += fmt::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + '\n';
  }
  return text;
}

std::string property_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_null()) return "-";
  if (!value.is_array()) return value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(property_text(item));
  return fmt::to_string(fmt::join(items, " "));
}

// The same names as in the JSON, so that a person can find what a script needs.
std::string property_list(const std::string& title, const Json& properties) {
  std::string text = '\n' + title + '\n';
  for (const auto& property : properties.items()) {
    text += fmt::format("  {:18}{}\n", property.key(), property_text(property.value()));
  }
  return text;
}

std::string inventory_details(const Inventory& inventory) {
  std::string text;
  for (const Platform& platform : inventory.platforms) {
    text += property_list(fmt::format("Platform {}", platform.index), platform_json(platform));
    for (const Device& device : inventory.devices) {
      const DeviceInfo& info = device.info();
      if (info.platform.index != platform.index) continue;
      text +=
          property_list(fmt::format("Device {}:{} (sizes in bytes)", platform.index, info.index),
                        device_json(info));
    }
  }
  return text;
}

}  // namespace

ExitStatus run(const DevicesArguments& arguments, Style style) {
  const Inventory inventory;
  if (style == Style::json) {
    print_json(inventory_json(inventory));
    return ExitStatus::done;
  }
  print(device_table(inventory));
  if (inventory.best) print(fmt::format("\nThe best OpenCL device is {}.\n", inventory.best->id()));
  if (arguments.verbose) print(inventory_details(inventory));
  print_message(findings_text(inventory.findings));
  return ExitStatus::done;
}

}  // namespace firth::cli
