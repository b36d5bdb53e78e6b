target_sources(firth_schedule PRIVATE
  kernel_call.cpp
  kernel_runner.cpp
  split_kernel.cpp
  kernel_worker.cpp)
