#!/usr/bin/env bash
# check.sh WAY FROM [PROGRAM...] builds and runs a user's programs against Heddle, in one of the ways that users get it.
# A PROGRAM is `heddle` or a component. FROM is a build folder, or the source folder for the two ways that embed it.
# CXX and CMAKE_GENERATOR come from the environment.
set -euxo pipefail

way=$1
from=$(realpath "$2")
programs=("${@:3}")
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill -KILL "$server"; rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$here/consumer" project

# with_cmake BY LOCATION [OPTION...]
with_cmake() {
  cmake -S project -B consumer -DUSE_HEDDLE_BY="$1" -DHEDDLE_LOCATION="$2" \
    -DPROGRAMS="$(IFS=';' && echo "${programs[*]}")" "${@:3}"
  cmake --build consumer
  for program in "${programs[@]}"; do "consumer/with_$program"; done
}

with_pkg_config() {
  local flags package
  PKG_CONFIG_PATH=$(find "$scratch/prefix" -name pkgconfig)
  export PKG_CONFIG_PATH
  for program in "${programs[@]}"; do
    package=heddle-$program
    flags=$(pkg-config --cflags --libs "${package%-heddle}")
    xargs "$CXX" -std=c++20 "project/with_$program.cpp" -o by_pkg_config <<<"$flags"
    LD_LIBRARY_PATH=$(pkg-config --variable=libdir heddle) ./by_pkg_config
  done
}

# An installed tree must work after it is moved.
install_and_move() {
  cmake --install "$from" --prefix "$scratch/first"
  mv first prefix
}

# Embedding must add no test, no target that was not asked for, and nothing to the user's installation.
expect_only_the_libraries() {
  diff <(find consumer -name 'heddle*.dir' ! -name heddle-populate.dir -printf '%f\n' | sort) \
    <(printf 'heddle-%s.dir\n' heddle "${programs[@]}" | sed 's/-heddle//' | sort -u)
  [[ -z $(find consumer -name CTestTestfile.cmake) ]]
  cmake --install consumer --prefix "$scratch/prefix"
  [[ ! -e prefix ]]
}

# blocks_of LANGUAGE prints the tutorial's code.
blocks_of() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$here/../../docs/tutorial.md"; }

follow_the_tutorial() {
  local output address reply expected
  mkdir counter
  blocks_of cmake >counter/CMakeLists.txt
  blocks_of cpp >counter/main.cpp
  cmake -S counter -B counter/build -DCMAKE_PREFIX_PATH="$scratch/prefix"
  cmake --build counter/build

  mkfifo printed
  counter/build/counter 127.0.0.1:0 >printed &
  server=$!
  exec {output}<printed
  read -r -t 60 -u "$output" _ _ address
  exec 3<>"/dev/tcp/127.0.0.1/${address##*:}"
  printf 'apple\npear\r\napple\n' >&3
  for expected in 'apple: 1' 'pear: 1' 'apple: 2'; do
    read -r -t 60 -u 3 reply
    [[ $reply == "$expected" ]]
  done
  kill -INT "$server"
  timeout 60 cat <&"$output" >table
  wait "$server"
  server=
  grep -E 'count\.add +3 ' table
}

case $way in
  tutorial)
    install_and_move
    follow_the_tutorial
    ;;
  installed)
    install_and_move
    with_cmake find_package "$scratch/prefix"
    ;;
  pkg_config)
    install_and_move
    with_pkg_config
    ;;
  archive)
    cpack --config "$from/CPackConfig.cmake" -B .
    mkdir prefix
    tar --extract --strip-components=1 --directory=prefix --file heddle-*.tar.gz
    with_cmake find_package "$scratch/prefix"
    [[ $(cmake -S project -B consumer -DPROGRAMS=absent 2>&1) == *-DHEDDLE_BUILD_ABSENT=ON* ]]
    ;;
  fetch_content)
    # A repository of the files as they are now, committed or not.
    git init --quiet --initial-branch=main origin
    git --git-dir=origin/.git --work-tree="$from" add --all
    git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet --message=Test
    with_cmake FetchContent "file://$scratch/origin"
    expect_only_the_libraries
    ;;
  add_subdirectory)
    with_cmake add_subdirectory "$from"
    expect_only_the_libraries
    ;;
  *) exit 2 ;;
esac
