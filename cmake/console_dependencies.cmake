# What heddle::console links. The installed package includes this file too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(heddle_httplib REQUIRED IMPORTED_TARGET cpp-httplib>=0.11)
# Its CMake package would also demand a web server and libcurl, which the core library does not use.
pkg_check_modules(heddle_prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core>=1.0)
