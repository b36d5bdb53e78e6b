target_sources(firth_formats PRIVATE
  brainvision.cpp
  ini.cpp
  markers.cpp)
