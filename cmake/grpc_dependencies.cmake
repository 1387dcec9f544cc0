# What heddle::grpc links. The installed package includes this file too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(heddle_grpcpp REQUIRED IMPORTED_TARGET grpc++>=1.51 protobuf)
