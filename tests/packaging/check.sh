#!/usr/bin/env bash
# check.sh WAY BUILD_FOLDER builds and runs the consumer against Heddle, in one of the ways that users get it.
# CXX and CMAKE_GENERATOR come from the environment.
set -euxo pipefail

here=$(dirname "$(realpath "$0")")
source_folder=$(realpath "$here/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# build_consumer BY LOCATION [UNITY]
build_consumer() {
  cmake -S "$here/consumer" -B consumer -DUSE_HEDDLE_BY="$1" -DHEDDLE_LOCATION="$2" -DCMAKE_UNITY_BUILD="${3:-ON}"
  cmake --build consumer
  consumer/consumer
}

# Embedding must add the library alone: no other target, no test, and nothing to the user's installation.
expect_only_the_library() {
  [[ $(find consumer -name 'heddle*.dir' ! -name heddle-populate.dir -printf '%f') == heddle.dir ]]
  [[ -z $(find consumer -name CTestTestfile.cmake) ]]
  cmake --install consumer --prefix "$scratch/prefix"
  [[ ! -e prefix ]]
}

# use_installation BUILD_FOLDER also moves the installed tree, which must not matter.
use_installation() {
  cmake --install "$1" --prefix "$scratch/first"
  mv first moved
  build_consumer find_package "$scratch/moved"

  local flags
  PKG_CONFIG_PATH=$(find "$scratch/moved" -name pkgconfig)
  export PKG_CONFIG_PATH
  read -ra flags <<<"$(pkg-config --cflags --libs heddle)"
  "$CXX" -std=c++20 "$here/consumer/main.cpp" "${flags[@]}" -o by_pkg_config
  LD_LIBRARY_PATH=$(pkg-config --variable=libdir heddle) ./by_pkg_config
}

# Follows use_installation.
use_installed_console() {
  cmake -S "$here/consumer" -B consumer -DWITH_CONSOLE=ON
  cmake --build consumer
  consumer/with_console

  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs heddle-console)"
  "$CXX" -std=c++20 "$here/consumer/with_console.cpp" "${flags[@]}" -o with_console
  ./with_console
}

case $1 in
  install)
    use_installation "$2"
    if [[ -e $2/heddle-console.pc ]]; then use_installed_console; fi
    ;;
  install_shared)
    cmake -S "$source_folder" -B shared -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON
    cmake --build shared
    use_installation shared
    ldd consumer/consumer | grep "$scratch/moved/.*libheddle.so"
    [[ $(cmake -S "$here/consumer" -B consumer -DWITH_CONSOLE=ON 2>&1) == *-DHEDDLE_BUILD_CONSOLE=ON* ]]
    ;;
  fetch_content)
    # A repository of the files as they are now, committed or not.
    git init --quiet --initial-branch=main origin
    git --git-dir=origin/.git --work-tree="$source_folder" add --all
    git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet --message=Test
    build_consumer FetchContent "file://$scratch/origin"
    expect_only_the_library
    ;;
  add_subdirectory)
    build_consumer add_subdirectory "$source_folder" OFF
    expect_only_the_library
    ;;
  *) exit 2 ;;
esac
