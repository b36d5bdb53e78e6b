# Names all that a build lacks in one message, with the command that installs it.

# firth_need(<what> <Debian package> IF <variable>... [OPTION <option that does without it>])
#
# It is missing unless every variable is true.
function(firth_need what package)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "OPTION" "IF")
  foreach(variable IN LISTS arg_IF)
    if(NOT ${variable})
      set(line "  ${what}: ${package}")
      if(arg_OPTION)
        string(APPEND line ", or do without it with -D${arg_OPTION}=OFF")
      endif()
      set_property(DIRECTORY APPEND_STRING PROPERTY FIRTH_MISSING_LINES "${line}\n")
      set_property(DIRECTORY APPEND_STRING PROPERTY FIRTH_MISSING_PACKAGES " ${package}")
      return()
    endif()
  endforeach()
endfunction()

function(firth_stop_if_missing)
  get_directory_property(lines FIRTH_MISSING_LINES)
  get_directory_property(packages FIRTH_MISSING_PACKAGES)
  if(lines)
    message(FATAL_ERROR "firth cannot be built without these:\n${lines}"
                        "On Debian and Ubuntu:\n  sudo apt-get install${packages}")
  endif()
endfunction()
