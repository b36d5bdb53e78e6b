target_sources(firth_dsp PRIVATE
  blocks.cpp
  chain_worker.cpp
  input_log.cpp
  parallel.cpp
  processor.cpp
  runner.cpp
  saved_state.cpp
  series.cpp
  stage.cpp)
