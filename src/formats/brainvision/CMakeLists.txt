target_sources(firth_formats PRIVATE
  files.cpp
  header.cpp
  ini.cpp
  markers.cpp
  reader.cpp
  setup.cpp
  writer.cpp)
