# Refuses systems and compilers on which Heddle cannot work. The installed package runs this check too, because
# coroutines are compiled by the user's compiler.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "Heddle runs on Linux only: it is built on io_uring and epoll.")
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  message(
    FATAL_ERROR
      "Heddle needs GCC 13 or newer, and this is GCC ${CMAKE_CXX_COMPILER_VERSION}. GCC 12 destroys a capturing lambda "
      "written inside a co_await expression twice, which corrupts memory. In a fresh build folder, pass "
      "-DCMAKE_CXX_COMPILER=g++-13 or -DCMAKE_CXX_COMPILER=clang++-19.")
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 17)
  message(
    FATAL_ERROR
      "Heddle needs Clang 17 or newer, and this is Clang ${CMAKE_CXX_COMPILER_VERSION}. Older versions can miscompile "
      "coroutines that resume on another thread. In a fresh build folder, pass -DCMAKE_CXX_COMPILER=clang++-19 or "
      "-DCMAKE_CXX_COMPILER=g++-13.")
endif()
