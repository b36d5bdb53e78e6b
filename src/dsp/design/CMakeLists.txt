target_sources(firth_dsp PRIVATE
  aliasing.cpp
  bands.cpp
  butterworth.cpp
  design.cpp
  fit.cpp
  fourier.cpp
  fractional_delay.cpp
  measure.cpp
  minimum_phase.cpp
  parts.cpp
  response.cpp
  sinc.cpp
  window_rules.cpp)

# Eigen is slow to compile, so one file holds it. No value here is infinite, so GCC may multiply
# complex numbers without checking for that, which would take most of the time.
target_link_libraries(firth_dsp PRIVATE Eigen3::Eigen)
set_source_files_properties(fourier.cpp TARGET_DIRECTORY firth_dsp PROPERTIES
                            COMPILE_DEFINITIONS EIGEN_MPL2_ONLY
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
