# Picks GCC 13 or newer for the gcc-* presets: the system's if it has one, else the one that .ci/run gets from conda-forge.
function(heddle_accept_gcc accepted candidate)
  execute_process(COMMAND "${candidate}" -dumpversion OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT version VERSION_GREATER_EQUAL 13)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()

cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
find_program(
  HEDDLE_GCC
  NAMES g++ g++-14 g++-13 ${processor}-conda-linux-gnu-g++
  PATHS "$ENV{HOME}/.cache/heddle/gcc/bin" VALIDATOR heddle_accept_gcc)
if(NOT HEDDLE_GCC)
  message(FATAL_ERROR "Found no GCC 13 or newer. Install one, or name it with -DHEDDLE_GCC=PATH.")
endif()
set(CMAKE_CXX_COMPILER "${HEDDLE_GCC}")

# That GCC comes with a C library of its own, but the system's libraries need the system's.
if(HEDDLE_GCC MATCHES "-conda-linux-gnu-")
  set(multiarch ${processor}-linux-gnu)
  set(CMAKE_CXX_FLAGS_INIT "--sysroot=/ -idirafter /usr/include/${multiarch} -B/usr/lib/${multiarch}")
  set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,/usr/lib/${multiarch}")
  set(CMAKE_LIBRARY_ARCHITECTURE ${multiarch})
endif()
