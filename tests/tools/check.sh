#!/usr/bin/env bash
# check.sh TOOL shows that one of lint's own checks accepts what is right and names what is wrong.
set -euxo pipefail

tools=$(realpath "$(dirname "$0")/../../tools")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect_failure MESSAGE COMMAND...
expect_failure() {
  if "${@:2}" >output 2>&1; then exit 1; fi
  grep -F -- "$1" output
}

# expect_refused_include FILE INCLUDE MESSAGE
expect_refused_include() {
  echo "#include $2" >"$1"
  expect_failure "$1:1: $3" "$tools/check_layers" .
  rm "$1"
}

check_layers() {
  mkdir -p include/heddle/{core,io} src/{core,io,stray}
  echo '#include <heddle/io/a.hpp>' >include/heddle/heddle.hpp
  printf '#include %s\n' '<heddle/core/a.hpp>' '<sys/socket.h>' '<span>' >include/heddle/io/a.hpp
  printf '#include %s\n' '"io/a.hpp"' '"core/a.hpp"' '<fmt/core.h>' >src/io/a.cpp
  "$tools/check_layers" .

  expect_refused_include src/core/b.cpp '"io/a.hpp"' 'core may not include io/a.hpp'
  expect_refused_include src/core/b.cpp '"../io/a.hpp"' '../io/a.hpp is relative'
  expect_refused_include src/io/b.cpp '<heddle/heddle.hpp>' 'io may not include heddle/heddle.hpp'
  expect_refused_include src/stray/b.cpp '<span>' 'not in a known layer'
  expect_refused_include include/heddle/core/b.hpp '<heddle/io/a.hpp>' 'core may not include heddle/io/a.hpp'
  expect_refused_include include/heddle/io/b.hpp '<fmt/core.h>' 'a public header may not include fmt/core.h'
  expect_refused_include include/heddle/io/b.hpp '"core/a.hpp"' 'a public header may not include core/a.hpp'
}

# page NAME LINE... prints a page that quotes the snippet NAME.
page() { printf '%s\n' Before "<!-- snippet: a.cpp $1 -->" '```cpp' "${@:2}" '```' After; }

check_snippets() {
  cat >a.cpp <<'CODE'
int main() {
  // snippet: outer
  if (true) {
    // snippet: inner
    puts("\n");
    // end snippet

  }
  // end snippet
}
CODE
  page inner 'puts("\n");' >page.md
  "$tools/snippets" page.md

  page outer 'stale();' >page.md
  expect_failure '-stale();' "$tools/snippets" page.md
  "$tools/snippets" --write page.md
  page outer 'if (true) {' '  puts("\n");' '' '}' | diff - page.md

  page absent 'kept();' >page.md
  expect_failure 'a.cpp has no snippet "absent"' "$tools/snippets" --write page.md
  page absent 'kept();' | diff - page.md
}

"check_$1"
