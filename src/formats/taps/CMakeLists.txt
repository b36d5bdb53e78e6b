target_sources(firth_formats PRIVATE
  c_header.cpp
  coe.cpp
  contents.cpp
  fcf.cpp
  mat.cpp
  matrix.cpp
  plain.cpp
  recursive.cpp
  source.cpp
  taps_file.cpp
  text.cpp
  words.cpp)

if(FIRTH_WITH_MATIO)
  target_sources(firth_formats PRIVATE mat_hdf5_limits.cpp mat_limits.cpp matio.cpp)
  target_include_directories(firth_formats SYSTEM PRIVATE ${MATIO_INCLUDE_DIR})
  target_compile_definitions(firth_formats PRIVATE FIRTH_MATIO_LIBRARY="${MATIO_RUNTIME_NAME}")
endif()
