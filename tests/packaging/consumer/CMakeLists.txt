# A user's project. USE_HEDDLE_BY says how it gets Heddle, and HEDDLE_LOCATION from where.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(USE_HEDDLE_BY STREQUAL "find_package")
  find_package(heddle 0.1 REQUIRED PATHS "${HEDDLE_LOCATION}" NO_DEFAULT_PATH)
elseif(USE_HEDDLE_BY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY "${HEDDLE_LOCATION}" GIT_TAG main)
  FetchContent_MakeAvailable(heddle)
else()
  add_subdirectory("${HEDDLE_LOCATION}" heddle)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE heddle::heddle)

if(WITH_CONSOLE)
  find_package(heddle 0.1 REQUIRED COMPONENTS console PATHS "${HEDDLE_LOCATION}" NO_DEFAULT_PATH)
  add_executable(with_console with_console.cpp)
  target_link_libraries(with_console PRIVATE heddle::console)
endif()
