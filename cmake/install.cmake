# What `cmake --install` puts in place, and the .deb that `cpack` makes of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/firth)

get_property(layers GLOBAL PROPERTY FIRTH_LAYERS)
foreach(layer IN LISTS layers)
  # A static library passes on even its private dependencies. Those that are only headers have
  # nothing to link, so its users are spared them.
  get_target_property(links ${layer} INTERFACE_LINK_LIBRARIES)
  list(FILTER links EXCLUDE REGEX "Eigen3::|FastFloat::|nlohmann_json::")
  set_target_properties(${layer} PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")
endforeach()

# All that is installed, without the tests, examples and benchmarks.
add_custom_target(firth_installed)
add_dependencies(firth_installed firth_cli ${layers})

install(TARGETS firth_cli)
install(TARGETS ${layers} EXPORT firth INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/firth TYPE INCLUDE PATTERN terminal.hpp EXCLUDE PATTERN start.hpp EXCLUDE
        PATTERN checks.hpp EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md LICENSE TYPE DOC)

install(EXPORT firth NAMESPACE firth:: FILE firth-targets.cmake DESTINATION ${config_folder})
configure_package_config_file(cmake/firth-config.cmake.in firth-config.cmake
                              INSTALL_DESTINATION ${config_folder})
# A program that follows the docs of an earlier release keeps working.
write_basic_package_version_file(firth-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/firth-config.cmake
              ${PROJECT_BINARY_DIR}/firth-config-version.cmake
              cmake/embed_kernels.cmake cmake/write_kernel_header.cmake
        DESTINATION ${config_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The firth developers")
  set(CPACK_PACKAGE_DESCRIPTION
      "The firth command, and the headers, static libraries and CMake package of its C++ library.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # What is loaded at run time if it is there, and what programs need to link the libraries.
  set(recommends ocl-icd-libopencl1 zlib1g ${MATIO_PACKAGE} ${HDF5_PACKAGE})
  list(JOIN recommends ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libhwy-dev, libpugixml-dev, libsndfile1-dev")
  include(CPack)
endif()
