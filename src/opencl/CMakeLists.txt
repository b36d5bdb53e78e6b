firth_add_layer(opencl USES base SOURCES
  binary_cache.cpp
  buffer.cpp
  context.cpp
  device.cpp
  device_check.cpp
  discovery.cpp
  doctor.cpp
  drivers.cpp
  error.cpp
  event.cpp
  findings.cpp
  folder.cpp
  handle.cpp
  hardware.cpp
  kernel.cpp
  pinned.cpp
  process_exit.cpp
  program.cpp
  properties.cpp
  queue.cpp
  selection.cpp
  signature.cpp
  source_cleaning.cpp
  source_text.cpp
  type_sizes.cpp)

if(WIN32)
  target_sources(firth_opencl PRIVATE windows_loader.cpp)
endif()

firth_embed_kernels(firth_opencl NAMESPACE firth::opencl::kernels FILES device_check.cl)
target_include_directories(firth_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(firth_opencl PRIVATE nlohmann_json::nlohmann_json)
