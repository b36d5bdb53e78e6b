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
  target_sources(firth_formats PRIVATE matio.cpp)
  if(FIRTH_WITH_HDF5)
    target_sources(firth_formats PRIVATE mat_hdf5.cpp)
  endif()
endif()
