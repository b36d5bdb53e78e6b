if(FIRTH_WITH_HDF5)
  target_sources(firth_formats PRIVATE description.cpp events.cpp reader.cpp series.cpp sink.cpp
                                       timing.cpp)
else()
  target_sources(firth_formats PRIVATE absent.cpp)
endif()
