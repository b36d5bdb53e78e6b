target_sources(firth_formats PRIVATE
  annotations.cpp
  header.cpp
  packing.cpp
  prolog.cpp
  reader.cpp
  segments.cpp
  signal_file.cpp
  writer.cpp)
