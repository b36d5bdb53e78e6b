target_sources(firth_dsp PRIVATE
  cpu/kernels.cpp
  cpu/resampler.cpp
  opencl/resampler.cpp
  plan.cpp
  polyphase.cpp
  resample_stage.cpp)
