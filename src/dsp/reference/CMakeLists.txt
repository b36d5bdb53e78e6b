target_sources(firth_dsp PRIVATE
  kernels.cpp
  native_reference.cpp
  opencl_reference.cpp
  reference.cpp
  stage.cpp)
