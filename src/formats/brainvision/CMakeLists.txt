target_sources(firth_formats PRIVATE
  files.cpp
  header.cpp
  ini.cpp
  markers.cpp
  properties.cpp
  reader.cpp
  setup.cpp
  sink.cpp
  text_samples.cpp
  writer.cpp)
