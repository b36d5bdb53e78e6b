target_sources(firth_formats PRIVATE
  annotations.cpp
  header.cpp
  packing.cpp
  reader.cpp
  writer.cpp)
