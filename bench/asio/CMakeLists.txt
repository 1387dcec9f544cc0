target_sources(heddle-bench PRIVATE hosted.cpp)
target_link_libraries(heddle-bench PRIVATE heddle::asio)
