# Refuses systems and compilers on which Heddle cannot work. The installed package runs this check too, because
# coroutines are compiled by the user's compiler.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "Heddle runs on Linux only: it is built on io_uring and epoll.")
elseif((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
       OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(
    FATAL_ERROR
      "Heddle needs GCC 16, Clang 22 or newer, and this is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
      "Some older ones miscompile coroutines. In a fresh build folder, name another with -DCMAKE_CXX_COMPILER.")
endif()
