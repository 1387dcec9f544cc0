#include "observe/stack_sample.hpp"

#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <memory>
#include <sstream>
#include <utility>

#include <fmt/format.h>

#include "core/platform.hpp"
#include "core/process_wide.hpp"

namespace heddle::detail {
namespace {

constexpr std::size_t most_stack_words = 32'768;

/// The handler's instructions and its answer. `turn` holds the id of the thread that may claim it, or one of these.
struct sample_exchange {
  static constexpr int unused = 0;
  static constexpr int being_written = -1;
  static constexpr int answered = -2;

  std::atomic<int> turn{unused};
  const thread_identity* thread = nullptr;
  stack_sample* sample = nullptr;
  std::size_t words = 0;
};
constinit sample_exchange sampling;

/// Sanitizers must not look: a stack has poisoned gaps, and its owner may wake at any moment.
__attribute__((no_sanitize("address", "thread"))) std::size_t copy_stack(const thread_identity& thread,
                                                                         std::uintptr_t from, std::uint64_t* to,
                                                                         std::size_t most = most_stack_words) noexcept {
  if (from < thread.stack_low || from >= thread.stack_high || from % sizeof(*to) != 0) return 0;
  const std::size_t available = (thread.stack_high - from) / sizeof(*to);
  const std::size_t words = available < most ? available : most;
  for (std::size_t i = 0; i < words; ++i) to[i] = reinterpret_cast<const volatile std::uint64_t*>(from)[i];
  return words;
}

void read_registers(const mcontext_t& context, stack_sample& sample) noexcept {
#if defined(__x86_64__)
  constexpr std::array<int, register_count> places{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                   REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                   REG_R12, REG_R13, REG_R14, REG_R15};
  for (unsigned i = 0; i < register_count; ++i) sample.registers[i] = context.gregs[places[i]];
  sample.program_counter = context.gregs[REG_RIP];
#else
  std::ranges::copy(context.regs, sample.registers.begin());
  sample.registers[stack_register] = context.sp;
  sample.program_counter = context.pc;
#endif
  sample.has_all_registers = true;
}

void sample_self(int /*signal*/, siginfo_t* /*info*/, void* context) noexcept {
  int own_id = ::gettid();
  if (!sampling.turn.compare_exchange_strong(own_id, sample_exchange::being_written)) return;
  stack_sample& sample = *sampling.sample;
  read_registers(static_cast<ucontext_t*>(context)->uc_mcontext, sample);
  sampling.words = copy_stack(*sampling.thread, sample.registers[stack_register], sample.stack.data());
  copy_stack(*sampling.thread, sample.registers[stack_register] - sizeof sample.red_zone, sample.red_zone.data(),
             sample.red_zone.size());
  sampling.turn.store(sample_exchange::answered);
}

struct sigaction action_of(int signal) noexcept {
  struct sigaction action{};
  ::sigaction(signal, nullptr, &action);
  return action;
}

/// Zero if every one is taken. Programs count up from SIGRTMIN, and tools take the last few, so this looks between.
int claim_signal() noexcept {
  for (int signal = SIGRTMAX - 4; signal >= SIGRTMIN; --signal) {
    const struct sigaction found = action_of(signal);
    if (found.sa_sigaction == sample_self) return signal;  // Another thread was first.
    if (found.sa_handler != SIG_DFL) continue;
    struct sigaction action{};
    action.sa_sigaction = sample_self;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    if (::sigaction(signal, &action, nullptr) == 0) return signal;
  }
  return 0;
}

/// Zero if there is none, or the program has since taken it for itself.
int sampling_signal() noexcept {
  const int claimed = made_once<int>([] { return claim_signal(); });
  return claimed != 0 && action_of(claimed).sa_sigaction == sample_self ? claimed : 0;
}

stack_sample empty_sample(const thread_identity& thread) {
  return {.stack = std::vector<std::uint64_t>(most_stack_words), .job_base = thread.job_base};
}

}  // namespace

thread_identity thread_identity::prepare_caller() noexcept {
  thread_identity self{.id = ::gettid(), .job_base = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))};
  ::pthread_getcpuclockid(::pthread_self(), &self.cpu_clock);
  if (pthread_attr_t attributes; ::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    std::size_t size = 0;
    ::pthread_attr_getstack(&attributes, &low, &size);
    ::pthread_attr_destroy(&attributes);
    self.stack_low = reinterpret_cast<std::uintptr_t>(low);
    self.stack_high = self.stack_low + size;
  }
  if (const int signal = sampling_signal()) {
    sigset_t only{};
    ::sigemptyset(&only);
    ::sigaddset(&only, signal);
    ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  }
  return self;
}

std::optional<blocked_thread_state> blocked_thread_state::of(int thread_id) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{
      std::fopen(fmt::format("/proc/self/task/{}/syscall", thread_id).c_str(), "re"), std::fclose};
  std::array<char, 256> line{};
  return file && std::fgets(line.data(), line.size(), file.get()) != nullptr ? parse(line.data()) : std::nullopt;
}

// It is "running", or the call's number, its six arguments if there is a call, and the two registers.
std::optional<blocked_thread_state> blocked_thread_state::parse(const std::string& text) {
  std::istringstream fields{text};
  fields.imbue(std::locale::classic());
  blocked_thread_state state;
  if (!(fields >> state.system_call)) return std::nullopt;
  for (std::uintptr_t word = 0; fields >> std::hex >> word;) {
    state.stack_pointer = std::exchange(state.program_counter, word);
  }
  return state;
}

stack_sample sample_blocked(const thread_identity& thread, const blocked_thread_state& state) {
  stack_sample sample = empty_sample(thread);
  sample.program_counter = state.program_counter;
  sample.registers[stack_register] = state.stack_pointer;
  sample.stack.resize(copy_stack(thread, state.stack_pointer, sample.stack.data()));
  return sample;
}

running_sampler::running_sampler(const thread_identity& thread) : thread_{thread}, sample_{empty_sample(thread)} {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = sampling_signal();
  event._sigev_un._tid = thread.id;
  timer_t timer{};
  if (event.sigev_signo == 0 || ::timer_create(thread.cpu_clock, &event, &timer) != 0) return;
  timer_ = timer;
  sampling.thread = &thread_;
  sampling.sample = &sample_;
  sampling.turn.store(thread.id);
  // Long enough not to have passed before the call returns, which would send the signal at once.
  constexpr itimerspec soon{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = 200'000}};
  ::timer_settime(timer, 0, &soon, nullptr);
}

running_sampler::~running_sampler() {
  if (!timer_) return;
  ::timer_delete(*timer_);
  for (backoff pause;; pause.wait()) {
    int seen = sampling.turn.load();
    if (seen != sample_exchange::being_written && sampling.turn.compare_exchange_strong(seen, sample_exchange::unused))
      return;
  }
}

std::optional<stack_sample> running_sampler::take() {
  if (!timer_ || sampling.turn.load() != sample_exchange::answered) return std::nullopt;
  sampling.turn.store(sample_exchange::unused);
  sample_.stack.resize(sampling.words);
  return std::move(sample_);
}

}  // namespace heddle::detail
