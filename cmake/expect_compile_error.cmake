# Passes if COMPILER, with FLAGS and the folder INCLUDE, rejects PROGRAM with the message named in its first line.
file(STRINGS "${PROGRAM}" first_line LIMIT_COUNT 1)
if(NOT first_line MATCHES "^// expect: (.+)$")
  message(FATAL_ERROR "${PROGRAM} must start with `// expect: REGEX`.")
endif()
set(expected "${CMAKE_MATCH_1}")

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
if(NOT messages MATCHES "${expected}")
  message(FATAL_ERROR "No message matches \"${expected}\":\n${diagnostics}")
endif()
