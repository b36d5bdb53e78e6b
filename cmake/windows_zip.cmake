# The zip that `cpack` makes for Windows: the command, the manual, and nothing to install.
install(TARGETS firth_cli DESTINATION .)
install(DIRECTORY docs DESTINATION .)
install(FILES README.md LICENSE DESTINATION .)

# The terms of what is compiled into the command or lies beside it, as Debian states them.
set(packages libcli11-dev libeigen3-dev libfast-float-dev libfmt-dev libhwy-dev libxxhash-dev
             mingw-w64-common nlohmann-json3-dev opencl-c-headers)
if(FIRTH_WITH_ZLIB AND ZLIB_DLL)
  install(FILES ${ZLIB_DLL} DESTINATION .)
  list(APPEND packages libz-mingw-w64)
endif()
foreach(package IN LISTS packages)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION licenses RENAME ${package}.txt OPTIONAL)
endforeach()

set(CPACK_GENERATOR ZIP)
set(CPACK_SYSTEM_NAME windows-x64)
set(CPACK_STRIP_FILES ON)
include(CPack)
