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
  function_tables.cpp
  handle.cpp
  hardware.cpp
  kernel.cpp
  pinned.cpp
  process_exit.cpp
  program.cpp
  properties.cpp
  queue.cpp
  requests.cpp
  selection.cpp
  signature.cpp
  source_cleaning.cpp
  source_text.cpp
  trust.cpp
  type_sizes.cpp
  verdicts.cpp)

add_subdirectory(cuda)

# Where a program that links the library can expect the command, besides beside it and on PATH.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(command_folder $<TARGET_FILE_DIR:firth_cli>)
elseif(FIRTH_INSTALL)
  set(command_folder ${CMAKE_INSTALL_PREFIX}/bin)
endif()
set_source_files_properties(requests.cpp PROPERTIES
                            COMPILE_DEFINITIONS FIRTH_COMMAND_FOLDER="${command_folder}")

firth_embed_kernels(firth_opencl NAMESPACE firth::opencl::kernels FILES device_check.cl)
target_include_directories(firth_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(firth_opencl PRIVATE nlohmann_json::nlohmann_json)
