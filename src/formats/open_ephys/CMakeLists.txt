target_sources(firth_formats PRIVATE
  companions.cpp
  open_ephys.cpp
  structure.cpp)
