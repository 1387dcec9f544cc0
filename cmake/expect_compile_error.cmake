# Passes if COMPILER, with FLAGS and the folder INCLUDE, rejects PROGRAM with every message that it names.
file(STRINGS "${PROGRAM}" expectations REGEX "^// expect: .+$")
if(NOT expectations)
  message(FATAL_ERROR "${PROGRAM} must have a line `// expect: REGEX`.")
endif()
list(TRANSFORM expectations REPLACE "^// expect: " "")

separate_arguments(flags UNIX_COMMAND "${FLAGS}")
execute_process(
  COMMAND "${COMPILER}" ${flags} -std=c++20 -fsyntax-only "-I${INCLUDE}" "${PROGRAM}"
  RESULT_VARIABLE status
  ERROR_VARIABLE diagnostics)
if(status EQUAL 0)
  message(FATAL_ERROR "${PROGRAM} compiled, and must not.")
endif()
# Compilers quote source lines, which could hold the expected words although no message does.
string(REGEX REPLACE "\n *[0-9]* \\| [^\n]*" "" messages "${diagnostics}")
foreach(expected IN LISTS expectations)
  if(NOT messages MATCHES "${expected}")
    message(FATAL_ERROR "No message matches \"${expected}\":\n${diagnostics}")
  endif()
endforeach()
