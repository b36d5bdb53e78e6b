target_sources(firth_dsp PRIVATE
  bad_channels.cpp
  bad_on_probe.cpp
  bad_on_scalp.cpp
  covariance.cpp
  dot_products.cpp
  pieces.cpp
  symmetric.cpp)

# Eigen is slow to compile, so one file holds all that estimates need of it. For AVX-512, GCC
# 12 finds uninitialised values in its own intrinsics there.
set_source_files_properties(symmetric.cpp TARGET_DIRECTORY firth_dsp PROPERTIES
                            COMPILE_DEFINITIONS EIGEN_MPL2_ONLY
                            COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
