foreach(driver fake_driver posing_driver)
  add_library(${driver} MODULE ${driver}.cpp)
  firth_configure_target(${driver})
  target_include_directories(${driver} SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
  target_link_libraries(${driver} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${driver} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()

firth_add_test(opencl USES firth::opencl firth_test_support SOURCES
  building_test.cpp
  discovery_test.cpp
  handles_test.cpp
  ptx_test.cpp
  running_test.cpp)
firth_embed_kernels(test_opencl FILES kernels/answer.cl)
target_include_directories(test_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
add_dependencies(test_opencl fake_driver posing_driver)
set_tests_properties(opencl PROPERTIES LABELS threads)

add_executable(exiting_program exiting_program.cpp ../support/driver_leaks.cpp)
firth_configure_target(exiting_program)
target_link_libraries(exiting_program PRIVATE firth::opencl)
set_target_properties(exiting_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(test_opencl exiting_program)

# For tests/python/test_cuda.py, which puts its folder on the library path.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(fake_cuda MODULE fake_cuda.cpp)
  firth_configure_target(fake_cuda)
  firth_optimize_test(fake_cuda 0)
  target_include_directories(fake_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(fake_cuda SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
  target_link_libraries(fake_cuda PRIVATE firth::opencl)
  set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/fake_cuda)
endif()
