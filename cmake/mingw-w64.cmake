# A toolchain file: builds for 64-bit Windows on Linux, with MinGW-w64.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)

# The other variant, -win32, has no std::thread before GCC 13.
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)

# The programs then need no DLL beside them.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
