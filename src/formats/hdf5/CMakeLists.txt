if(FIRTH_WITH_HDF5)
  target_sources(firth_formats PRIVATE driver.cpp frames.cpp library.cpp object.cpp output.cpp)
  target_include_directories(firth_formats SYSTEM PRIVATE ${HDF5_HEADER_DIR})
  target_compile_definitions(firth_formats PRIVATE FIRTH_HDF5_LIBRARY="${HDF5_RUNTIME_NAME}"
                                                   FIRTH_HDF5_PACKAGE="${HDF5_PACKAGE}")
endif()
