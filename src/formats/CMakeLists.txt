firth_add_layer(formats USES base SOURCES
  array_file.cpp
  block.cpp
  channels.cpp
  clock_time.cpp
  events.cpp
  formats.cpp
  frames.cpp
  json.cpp
  labels.cpp
  limits.cpp
  npy.cpp
  npy_header.cpp
  output_files.cpp
  parsing.cpp
  raw.cpp
  recording.cpp
  request.cpp
  rounding.cpp
  scale.cpp
  scaled_frames.cpp
  side_files.cpp
  sink.cpp
  table.cpp)

target_link_libraries(firth_formats PRIVATE FastFloat::fast_float nlohmann_json::nlohmann_json)
firth_use_simd(firth_formats)

foreach(folder brainvision csv described edf fif geometry open_ephys spikeglx taps timeline wav wfdb
               bids biopac blackrock intan mtscomp neuralynx reading xdf
               eeglab hdf5 matlab nwb)
  add_subdirectory(${folder})
endforeach()
