# The linker can redirect only the calls in what it links, so a shared library is out of reach.
if(BUILD_SHARED_LIBS)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
heddle_add_tests(heddle-faults-tests ${sources})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injection.cpp)
file(READ injection.cpp injection)
string(REGEX MATCHALL "(\nHEDDLE_FAILING\\(|__wrap_)[A-Za-z0-9_]+" wrapped "${injection}")
list(TRANSFORM wrapped REPLACE "^(\nHEDDLE_FAILING\\(|__wrap_)" "LINKER:--wrap=")
target_link_options(heddle-faults-tests PRIVATE ${wrapped})

# Clang's ThreadSanitizer has an operator new that cannot be replaced, which only the C driver leaves out of the link.
# It still sees malloc.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=thread")
  target_link_options(heddle-faults-tests PRIVATE --driver-mode=gcc)
  target_link_libraries(heddle-faults-tests PRIVATE stdc++ m)
endif()
