set(CMAKE_CXX_STANDARD 20) # To show that the bridge's headers need no more.
heddle_add_example(grpc.cpp heddle-calculator-proto)

# The "before" side stands on Asio, as Ray does.
find_package(Boost 1.81 CONFIG REQUIRED)
heddle_add_example(from_ray.cpp Boost::headers)

# gRPC would send even loopback calls through a proxy that the environment names.
if(HEDDLE_BUILD_TESTS)
  foreach(backend IN LISTS heddle_backends)
    set_property(TEST ${backend}/example.grpc APPEND PROPERTY ENVIRONMENT no_grpc_proxy=127.0.0.1)
  endforeach()
endif()
