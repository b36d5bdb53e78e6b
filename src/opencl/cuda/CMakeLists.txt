target_sources(firth_opencl PRIVATE
  commands.cpp
  driver.cpp
  gpu.cpp
  programs.cpp
  ptx.cpp)
