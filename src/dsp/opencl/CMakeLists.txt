target_sources(firth_dsp PRIVATE
  converter.cpp
  direct_filter.cpp
  fft_filter.cpp
  opencl_backend.cpp
  staging.cpp
  tuning.cpp
  workplace.cpp)
