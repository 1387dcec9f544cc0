# What the library links. The installed package of a static build includes this file too.
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(heddle_uring REQUIRED IMPORTED_TARGET liburing>=2.3)
pkg_check_modules(heddle_hwloc REQUIRED IMPORTED_TARGET hwloc>=2.5)
pkg_check_modules(heddle_dw REQUIRED IMPORTED_TARGET libdw>=0.188 libelf)
