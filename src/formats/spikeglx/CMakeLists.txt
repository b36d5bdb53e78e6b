target_sources(firth_formats PRIVATE
  meta.cpp
  probe.cpp
  spikeglx.cpp)
