firth_add_layer(formats USES base SOURCES
  array_file.cpp
  block.cpp
  brainvision/brainvision.cpp
  brainvision/ini.cpp
  brainvision/markers.cpp
  channels.cpp
  csv/cells.cpp
  csv/clock.cpp
  csv/dialect.cpp
  csv/layout.cpp
  csv/lines.cpp
  csv/reader.cpp
  csv/rewriter.cpp
  csv/table.cpp
  csv/writer.cpp
  edf/header.cpp
  edf/range.cpp
  edf/reader.cpp
  edf/samples.cpp
  edf/writer.cpp
  formats.cpp
  frames.cpp
  npy.cpp
  npy_header.cpp
  open_ephys/companions.cpp
  open_ephys/open_ephys.cpp
  open_ephys/structure.cpp
  output_files.cpp
  parsing.cpp
  raw.cpp
  recording.cpp
  side_files.cpp
  spikeglx/meta.cpp
  spikeglx/probe.cpp
  spikeglx/spikeglx.cpp
  table.cpp
  taps/c_header.cpp
  taps/coe.cpp
  taps/contents.cpp
  taps/fcf.cpp
  taps/mat.cpp
  taps/matrix.cpp
  taps/plain.cpp
  taps/taps_file.cpp
  taps/text.cpp
  taps/words.cpp
  unicode.cpp)

target_link_libraries(firth_formats PRIVATE FastFloat::fast_float hwy::hwy)

target_sources(firth_formats PRIVATE wfdb/annotations.cpp wfdb/header.cpp wfdb/packing.cpp
                                     wfdb/reader.cpp wfdb/writer.cpp)
target_link_libraries(firth_formats PRIVATE nlohmann_json::nlohmann_json)

if(FIRTH_WITH_SNDFILE)
  target_sources(firth_formats PRIVATE wav/chunks.cpp wav/metadata.cpp wav/sound.cpp wav/wav.cpp)
  target_include_directories(firth_formats SYSTEM PRIVATE ${SNDFILE_INCLUDE_DIR})
  target_link_libraries(firth_formats PRIVATE ${SNDFILE_LIBRARY})
else()
  target_sources(firth_formats PRIVATE wav/absent.cpp)
endif()

if(FIRTH_WITH_MATIO)
  target_sources(firth_formats PRIVATE taps/matio.cpp)
  target_include_directories(firth_formats SYSTEM PRIVATE ${MATIO_INCLUDE_DIR})
  target_compile_definitions(firth_formats PRIVATE FIRTH_MATIO_LIBRARY="${MATIO_RUNTIME_NAME}")
endif()
