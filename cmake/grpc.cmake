include("${CMAKE_CURRENT_LIST_DIR}/grpc_dependencies.cmake")

file(GLOB grpc_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/grpc/*.cpp")
add_library(heddle-grpc ${grpc_sources})
heddle_component(grpc "gRPC servers and clients for Heddle's tasks" PC_PUBLIC "grpc++ >= 1.51, protobuf")
target_link_libraries(heddle-grpc PUBLIC PkgConfig::heddle_grpcpp PRIVATE fmt::fmt)
# Abseil 20220623 includes <ciso646>, at which libstdc++ 16 has a #warning.
target_compile_options(heddle-grpc PUBLIC $<BUILD_INTERFACE:-Wno-cpp>)

# heddle_add_protos(TARGET MAIN_PROTO [PROTO...]) makes an object library of generated code for the project's own
# programs, with stubs for the first file only. It is generated now, since lint reads the headers and builds nothing,
# and is itself kept from lint and warnings.
function(heddle_add_protos target main_proto)
  find_program(HEDDLE_PROTOC protoc REQUIRED)
  find_program(HEDDLE_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
  set(folder "${PROJECT_BINARY_DIR}/generated/${target}")
  file(MAKE_DIRECTORY "${folder}/fresh")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL)
  foreach(proto IN LISTS main_proto ARGN)
    cmake_path(ABSOLUTE_PATH proto)
    cmake_path(GET proto PARENT_PATH proto_folder)
    cmake_path(GET proto STEM name)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${proto}")
    execute_process(COMMAND "${HEDDLE_PROTOC}" "-I${proto_folder}" --cpp_out=. --grpc_out=.
                            "--plugin=protoc-gen-grpc=${HEDDLE_GRPC_PLUGIN}" "${proto}"
                    WORKING_DIRECTORY "${folder}/fresh" COMMAND_ERROR_IS_FATAL ANY)
    foreach(suffix pb.h pb.cc grpc.pb.h grpc.pb.cc)
      file(COPY_FILE "${folder}/fresh/${name}.${suffix}" "${folder}/${name}.${suffix}" ONLY_IF_DIFFERENT)
    endforeach()
    target_sources(${target} PRIVATE "${folder}/${name}.pb.cc")
  endforeach()
  cmake_path(GET main_proto STEM name)
  target_sources(${target} PRIVATE "${folder}/${name}.grpc.pb.cc")
  set_source_files_properties("${folder}/${name}.pb.cc" "${folder}/${name}.grpc.pb.cc" PROPERTIES UNITY_GROUP main)
  target_include_directories(${target} SYSTEM PUBLIC "${folder}")
  target_link_libraries(${target} PUBLIC heddle::grpc)
  target_compile_options(${target} PRIVATE -w)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# The tests, the examples and the benchmark share one service.
if(HEDDLE_BUILD_TESTS OR HEDDLE_BUILD_EXAMPLES OR HEDDLE_BUILD_BENCH)
  heddle_add_protos(heddle-calculator-proto "${PROJECT_SOURCE_DIR}/examples/grpc/calculator.proto")
endif()
