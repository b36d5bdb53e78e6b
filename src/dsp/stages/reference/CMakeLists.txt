target_sources(firth_dsp PRIVATE
  common_reference.cpp
  kernels.cpp
  reference.cpp)
