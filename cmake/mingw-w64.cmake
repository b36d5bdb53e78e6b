# A toolchain file: builds for 64-bit Windows on Linux, with MinGW-w64.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

# The other variant, -win32, has no std::thread before GCC 13.
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)

# The programs then need no DLL beside them, and their threads have as much stack as on Linux.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -Wl,--stack,0x800000")

# GNU's ar and ld take minutes over Windows objects with many inline functions. This compiler
# ignores -fuse-ld, so a specs file names the linker.
set(CMAKE_AR llvm-ar)
set(CMAKE_RANLIB llvm-ranlib)
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT
       " -fno-use-linker-plugin -specs=\"${CMAKE_CURRENT_LIST_DIR}/lld.specs\"")
