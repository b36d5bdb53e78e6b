find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(FastFloat REQUIRED)
find_package(nlohmann_json REQUIRED)

# xxHash is used as a header (XXH_INLINE_ALL), in base/hash.cpp alone.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Only the Khronos headers: drivers are loaded at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)
