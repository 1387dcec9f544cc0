# What heddle::sim links. The installed package includes this file too.
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context)
