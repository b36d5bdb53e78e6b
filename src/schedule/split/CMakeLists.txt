target_sources(firth_schedule PRIVATE
  kernel_call.cpp
  kernel_team.cpp
  split_kernel.cpp
  tile_runner.cpp)
