#pragma once

#include <chrono>
#include <cstddef>

#include "harness/row.hpp"

namespace bench {

/// Takes a sample of work that has a size, such as a number of bytes, threads or children.
using sized_sampler = double(effort amount, std::size_t size);

/// What both runtimes do. rows.cpp says what each size counts.
struct wide_side {
  sized_sampler* capture_local;
  sized_sampler* capture_remote;
  sized_sampler* producers;
  sized_sampler* frame;
  sized_sampler* timeout;
  sized_sampler* exception;
  sized_sampler* call;
  sized_sampler* scope;
  sized_sampler* generator;
  sized_sampler* churn;
  sized_sampler* udp;
  sized_sampler* file;
};

namespace heddle_side {
wide_side wide();
}

namespace asio_side {
wide_side wide();
}

/// The cost of each item of a job of `size` items.
namespace growth {
sized_sampler when_all, cancel, channel_waiters, mutex_waiters, dump, stop, snapshot, name_memory, socket_memory;
}

}  // namespace bench
