#pragma once

// Runs Asio code on Heddle's loops and pools. Link heddle::asio.
#include <heddle/asio/awaitable.hpp>
#include <heddle/asio/executor.hpp>
#include <heddle/asio/spawn.hpp>
#include <heddle/asio/use_task.hpp>
#include <heddle/heddle.hpp>
