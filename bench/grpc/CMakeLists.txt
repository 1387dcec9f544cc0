target_sources(heddle-bench PRIVATE asio.cpp heddle.cpp load.cpp)
target_link_libraries(heddle-bench PRIVATE heddle-calculator-proto)
