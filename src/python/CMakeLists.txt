# firth._core, which sees the public headers only. The package around it is in firth/.

# nanobind's headers are slow to parse: one batch is the quickest.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

nanobind_add_module(firth_python STABLE_ABI NB_DOMAIN firth NB_SUPPRESS_WARNINGS PROTECT_STACK
  arrays.cpp
  chain.cpp
  design.cpp
  files.cpp
  gil.cpp
  kernel_arguments.cpp
  kernels.cpp
  keywords.cpp
  module.cpp
  opencl.cpp
  shared_device.cpp
  values.cpp)
firth_embed_kernels(firth_python NAMESPACE firth::python::kernels FILES copy_strided.cl)
firth_configure_target(firth_python)
target_link_libraries(firth_python PRIVATE firth::pipeline fmt::fmt)

if(FIRTH_WITH_ML)
  target_sources(firth_python PRIVATE model.cpp)
  target_compile_definitions(firth_python PRIVATE FIRTH_WITH_ML)
  target_link_libraries(firth_python PRIVATE firth::ml)
endif()

# The layers' symbols stay private, so that no other module's fmt or Highway is taken for ours.
target_link_options(firth_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

# PYTHONPATH=BUILD/python imports the package from the build tree, with its sources linked.
set(package ${PROJECT_BINARY_DIR}/python/firth)
set_target_properties(firth_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/firth firth/*.py)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/firth/${source} ${package}/${source}
       SYMBOLIC COPY_ON_ERROR)
endforeach()

# The wheel is this component and firth/. An ordinary installation leaves it out.
install(TARGETS firth_python DESTINATION firth COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS firth_cli DESTINATION firth/bin COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES _firth_command.py DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL)
