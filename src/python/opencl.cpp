// The list of devices.
#include "bindings.hpp"
#include "firth/fir.hpp"
#include "firth/opencl/device.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

nb::dict device_dict(const Device& device) {
  const DeviceInfo& info = device.info();
  nb::dict dict;
  dict["id"] = message(info.id);
  dict["name"] = message(info.name);
  dict["type"] = name_of(info.type);
  dict["float64"] = info.float64;
  dict["platform"] = message(info.platform.name);
  dict["memory"] = info.global_memory;
  dict["max_group_size"] = info.max_group_size;
  dict["available"] = info.available;
  return dict;
}

}  // namespace

void bind_opencl(nb::module_& module) {
  module.def("native_device", [] { return Fir({1.0}, {.placement = {.device = "cpu"}}).device(); });
  module.def("opencl_devices", [] { return list_of(without_gil(devices), device_dict); });
}

}  // namespace firth::python
