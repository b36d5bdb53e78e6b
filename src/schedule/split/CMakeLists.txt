target_sources(firth_schedule PRIVATE
  kernel_call.cpp
  kernel_runner.cpp
  kernel_source.cpp
  kernel_worker.cpp
  merge.cpp
  split_kernel.cpp)
