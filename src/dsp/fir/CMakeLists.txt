target_sources(firth_dsp PRIVATE
  engine.cpp
  filter_bank.cpp
  fir.cpp
  history.cpp
  padding.cpp
  partitions.cpp
  saved_state.cpp
  stream.cpp)
