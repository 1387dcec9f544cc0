#pragma once

#include <heddle/core/compiler.hpp>

#include <heddle/core/event.hpp>
#include <heddle/core/executor.hpp>
#include <heddle/core/failure.hpp>
#include <heddle/core/on.hpp>
#include <heddle/core/shield.hpp>
#include <heddle/core/sleep.hpp>
#include <heddle/core/spawn.hpp>
#include <heddle/exec/blocking_pool.hpp>
#include <heddle/exec/cpus.hpp>
#include <heddle/exec/lanes.hpp>
#include <heddle/exec/loop.hpp>
#include <heddle/exec/loop_pool.hpp>
#include <heddle/exec/owned.hpp>
#include <heddle/exec/periodic.hpp>
#include <heddle/flow/result.hpp>
#include <heddle/flow/scope.hpp>
#include <heddle/flow/timeout.hpp>
#include <heddle/flow/when_all.hpp>
#include <heddle/flow/when_any.hpp>
#include <heddle/observe/snapshot.hpp>
