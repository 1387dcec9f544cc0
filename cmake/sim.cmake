include("${CMAKE_CURRENT_LIST_DIR}/sim_dependencies.cmake")

file(GLOB sim_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/sim/*.cpp")
add_library(heddle-sim ${sim_sources})
heddle_component(sim "Heddle's deterministic simulator, for tests" PC_LIBS -lboost_context)
target_link_libraries(heddle-sim PRIVATE Boost::context fmt::fmt)
