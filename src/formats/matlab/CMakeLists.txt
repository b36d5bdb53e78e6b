if(FIRTH_WITH_MATIO)
  target_sources(firth_formats PRIVATE array.cpp matio.cpp matio_array.cpp reader.cpp samples.cpp
                                       survey.cpp)
  if(FIRTH_WITH_HDF5)
    target_sources(firth_formats PRIVATE hdf5_array.cpp)
  else()
    target_sources(firth_formats PRIVATE hdf5_absent.cpp)
  endif()
  target_include_directories(firth_formats SYSTEM PRIVATE ${MATIO_INCLUDE_DIR})
  target_compile_definitions(firth_formats PRIVATE FIRTH_MATIO_LIBRARY="${MATIO_RUNTIME_NAME}"
                                                   FIRTH_MATIO_PACKAGE="${MATIO_PACKAGE}")
else()
  target_sources(firth_formats PRIVATE absent.cpp)
endif()
