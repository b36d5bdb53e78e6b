// Four kernels as any OpenCL tutorial has them. Nothing in them knows of several devices.

kernel void add(global const float* a, global const float* b, global float* sum) {
  const size_t i = get_global_id(0);
  sum[i] = a[i] + b[i];
}

kernel void transpose(global const float* in, global float* out) {
  const size_t x = get_global_id(0), width = get_global_size(0);
  const size_t y = get_global_id(1), height = get_global_size(1);
  out[x * height + y] = in[y * width + x];
}

// Each inner point becomes the mean of its four neighbours.
kernel void stencil(global const float* in, global float* out, int width, int height) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x == 0 || y == 0 || x >= width - 1 || y >= height - 1) return;
  const int i = y * width + x;
  out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

#define SIDE 8

// c = a b, for n by n matrices, through squares in local memory.
kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1))) void multiply(global const float* a,
                                                                          global const float* b,
                                                                          global float* c, int n) {
  local float a_square[SIDE][SIDE];
  local float b_square[SIDE][SIDE];
  const int x = get_local_id(0), column = get_group_id(0) * SIDE + x;
  const int y = get_local_id(1), row = get_group_id(1) * SIDE + y;
  float sum = 0;
  for (int first = 0; first < n; first += SIDE) {
    a_square[y][x] = a[row * n + first + x];
    b_square[y][x] = b[(first + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < SIDE; ++k) sum += a_square[y][k] * b_square[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
