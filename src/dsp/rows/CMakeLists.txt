target_sources(firth_dsp PRIVATE
  conversion.cpp
  converter.cpp
  cpu_converter.cpp
  history.cpp
  kernel_context.cpp
  opencl_converter.cpp
  row_queue.cpp
  transfer.cpp)
