// Each work-group turns one square tile in local memory, so that neighbouring work-items both read
// and write neighbouring addresses. A spare column keeps a tile's columns in different banks.
kernel void transpose(global const float* in, global float* out, uint rows, uint columns,
                      local float* tile) {
  const size_t side = get_local_size(0);
  const size_t x = get_local_id(0);
  const size_t y = get_local_id(1);
  const size_t left = get_group_id(0) * side;
  const size_t top = get_group_id(1) * side;

  if (top + y < rows && left + x < columns) {
    tile[y * (side + 1) + x] = in[(top + y) * columns + left + x];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (left + y < columns && top + x < rows) {
    out[(left + y) * rows + top + x] = tile[x * (side + 1) + y];
  }
}
