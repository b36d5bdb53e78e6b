target_sources(firth_formats PRIVATE
  companions.cpp
  events.cpp
  folders.cpp
  open_ephys.cpp
  structure.cpp
  times.cpp
  writer.cpp)
