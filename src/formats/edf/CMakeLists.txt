target_sources(firth_formats PRIVATE
  header.cpp
  range.cpp
  reader.cpp
  samples.cpp
  writer.cpp)
