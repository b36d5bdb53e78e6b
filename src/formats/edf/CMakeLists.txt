target_sources(firth_formats PRIVATE
  header.cpp
  new_header.cpp
  new_records.cpp
  new_timeline.cpp
  output_header.cpp
  part_records.cpp
  prefilter.cpp
  range.cpp
  reader.cpp
  samples.cpp
  sink.cpp
  source.cpp
  timeline.cpp
  writer.cpp)
