target_sources(firth_dsp PRIVATE
  backlog.cpp
  engine.cpp
  filter_bank.cpp
  fir.cpp
  history.cpp
  padding.cpp
  partitions.cpp
  saved_state.cpp
  stream.cpp
  team.cpp
  workload.cpp)
