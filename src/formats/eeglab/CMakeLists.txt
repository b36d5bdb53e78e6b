target_sources(firth_formats PRIVATE elements.cpp sink.cpp)

if(FIRTH_WITH_MATIO)
  target_sources(firth_formats PRIVATE channels.cpp events.cpp reader.cpp)
endif()
