target_sources(firth_dsp PRIVATE
  butterworth.cpp
  design.cpp
  fourier.cpp
  fractional_delay.cpp
  minimum_phase.cpp
  parts.cpp
  sinc.cpp
  window_rules.cpp)
