target_sources(firth_dsp PRIVATE
  kernels.cpp
  low_rank.cpp
  matrix_operation.cpp
  path_matrix.cpp
  plan.cpp
  sparse_matrix.cpp
  tiles.cpp)
