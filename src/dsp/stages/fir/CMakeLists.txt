target_sources(firth_dsp PRIVATE
  channel_groups.cpp
  cpu/batch_filter.cpp
  cpu/convolver.cpp
  cpu/fft_plan.cpp
  cpu/kernels.cpp
  cpu/strand_filter.cpp
  cpu/tuning.cpp
  filter_bank.cpp
  fir.cpp
  fir_stage.cpp
  opencl/convolver.cpp
  opencl/direct_filter.cpp
  opencl/fft_filter.cpp
  opencl/tuning.cpp
  partitions.cpp
  plan.cpp
  slow_highpass.cpp)
