target_sources(firth_formats PRIVATE
  companions.cpp
  events.cpp
  folders.cpp
  open_ephys.cpp
  structure.cpp
  times.cpp
  writer.cpp)

if(FIRTH_WITH_PUGIXML)
  target_sources(firth_formats PRIVATE settings.cpp)
else()
  target_sources(firth_formats PRIVATE settings_absent.cpp)
endif()
