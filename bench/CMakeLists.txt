find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)

# Only the files named heddle* include Heddle, so a change to the library rebuilds no peer.
add_executable(heddle-bench compile/timing.cpp rows.cpp)
foreach(folder floor harness loop pool sync tcp wide)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(heddle-bench PRIVATE ${sources})
endforeach()
foreach(bridge asio grpc)
  if(TARGET heddle::${bridge})
    add_subdirectory(${bridge})
    string(TOUPPER BENCH_HAS_${bridge} has_bridge)
    target_compile_definitions(heddle-bench PRIVATE ${has_bridge})
  endif()
endforeach()
# Units by side, so that they build in parallel and a profile of one is not shaped by the other's inlining.
get_target_property(sources heddle-bench SOURCES)
foreach(source IN LISTS sources)
  set(group harness)
  if(source MATCHES "/(asio|grpc)/[a-z_]+.cpp$|/(heddle|asio|tbb)[a-z_]*.cpp$")
    set(group ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(heddle-bench PROPERTIES UNITY_BUILD_MODE GROUP)
target_include_directories(heddle-bench PRIVATE .)
target_compile_definitions(
  heddle-bench PRIVATE BENCH_COMPILER="${CMAKE_CXX_COMPILER}" BENCH_SOURCE_ROOT="${PROJECT_SOURCE_DIR}"
                       BENCH_BOOST_INCLUDE="${Boost_INCLUDE_DIRS}")
target_link_libraries(heddle-bench PRIVATE heddle::console Boost::headers CLI11::CLI11 fmt::fmt
                                           nlohmann_json::nlohmann_json PkgConfig::heddle_uring TBB::tbb)

find_program(HEDDLE_GO go HINTS "$ENV{HOME}/.cache/heddle/go/bin" REQUIRED)
set(go_peer "${CMAKE_CURRENT_BINARY_DIR}/go-peer")
add_custom_command(
  OUTPUT "${go_peer}"
  COMMAND "${CMAKE_COMMAND}" -E env "GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache" "${HEDDLE_GO}" build -o "${go_peer}"
          "${CMAKE_CURRENT_SOURCE_DIR}/sync/peer.go"
  DEPENDS sync/peer.go
  VERBATIM)
target_sources(heddle-bench PRIVATE "${go_peer}")
target_compile_definitions(heddle-bench PRIVATE BENCH_GO_PEER="${go_peer}")

# The compile row builds these itself. This target gives clang-tidy their compile commands.
add_library(heddle-bench-echo OBJECT EXCLUDE_FROM_ALL compile/asio_echo.cpp compile/heddle_echo.cpp)
target_link_libraries(heddle-bench-echo PRIVATE heddle::heddle Boost::headers)
set_target_properties(heddle-bench-echo PROPERTIES UNITY_BUILD OFF)

add_subdirectory(patterns)
