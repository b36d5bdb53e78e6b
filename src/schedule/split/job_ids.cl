// Comes before a user's source, and makes the ids and sizes in it those of the whole job.
//
// A launch runs one tile, which is some of the job's rows. A helper function cannot see a kernel's
// arguments, so what it needs to know of the job travels in the launch's three global offsets:
//
//     offset 0   the low 30 bits of the tile's first row
//     offset 1   the low 30 bits of the job's number of rows
//     offset 2   the job's dimensions (2 bits), then 14 more bits of each of those two
//
// NVIDIA's offsets have only 31 bits. offsets_for() in kernel_source.cpp is the host's side.

// PoCL lets its optimizer assume that the offsets of a small launch are small. The second term is
// zero, but for all that the optimizer knows it is huge.
static inline size_t firth_offset(uint dimension) {
  return get_global_offset(dimension) + ((size_t)get_work_dim() - 3) * (~(size_t)0 / 3);
}

static inline uint firth_work_dim(void) {
  return firth_offset(2) & 3;
}

static inline size_t firth_tile_start(uint dimension) {
  const ulong high = firth_offset(2) >> 2 & 0x3FFF;
  return dimension + 1 == firth_work_dim() ? high << 30 | firth_offset(0) : 0;
}

static inline size_t firth_global_size(uint dimension) {
  const ulong high = firth_offset(2) >> 16;
  return dimension + 1 == firth_work_dim() ? high << 30 | firth_offset(1)
                                           : get_global_size(dimension);
}

static inline size_t firth_global_id(uint dimension) {
  return firth_tile_start(dimension) + get_group_id(dimension) * get_local_size(dimension) +
         get_local_id(dimension);
}

static inline size_t firth_group_id(uint dimension) {
  return firth_tile_start(dimension) / get_local_size(dimension) + get_group_id(dimension);
}

static inline size_t firth_num_groups(uint dimension) {
  return firth_global_size(dimension) / get_local_size(dimension);
}

static inline size_t firth_global_linear_id(void) {
  const size_t line = firth_global_id(2) * firth_global_size(1) + firth_global_id(1);
  return line * firth_global_size(0) + firth_global_id(0);
}

#define get_work_dim firth_work_dim
#define get_global_size firth_global_size
#define get_global_id firth_global_id
#define get_group_id firth_group_id
#define get_num_groups firth_num_groups
#define get_global_linear_id firth_global_linear_id
#define get_global_offset(dimension) ((size_t)0)
