firth_add_layer(formats USES base SOURCES
  block.cpp
  channels.cpp
  csv.cpp
  edf/header.cpp
  edf/range.cpp
  edf/reader.cpp
  edf/samples.cpp
  edf/writer.cpp
  formats.cpp
  frames.cpp
  npy.cpp
  npy_header.cpp
  output_files.cpp
  parsing.cpp
  raw.cpp
  recording.cpp
  spikeglx/meta.cpp
  spikeglx/probe.cpp
  spikeglx/spikeglx.cpp
  table.cpp
  taps/matrix.cpp
  taps/taps_file.cpp
  taps/text.cpp)

target_link_libraries(firth_formats PRIVATE FastFloat::fast_float hwy::hwy)
