// Lists the OpenCL devices, or says why there are none.
#include <firth/opencl.hpp>
#include <iostream>

int main() {
  for (const firth::Device& device : firth::devices()) {
    const firth::DeviceInfo& info = device.info();
    std::cout << info.id << ": " << info.name << " (" << name_of(info.type) << ", "
              << info.compute_units << " compute units, " << (info.global_memory >> 20U)
              << " MiB)\n";
  }
  for (const firth::Finding& finding : firth::explain_missing_devices()) {
    std::cout << finding.message << "\n  " << finding.remedy << '\n';
  }
}
