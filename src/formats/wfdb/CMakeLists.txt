target_sources(firth_formats PRIVATE
  annotations.cpp
  header.cpp
  packing.cpp
  prolog.cpp
  reader.cpp
  writer.cpp)
