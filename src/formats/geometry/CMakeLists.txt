target_sources(firth_formats PRIVATE
  electrodes.cpp
  probe_files.cpp)
