#include "observe/backtrace.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <utility>

#include "observe/process_image.hpp"

namespace heddle::detail {
namespace {

constexpr std::size_t most_stack_frames = 128;
constexpr std::size_t most_remembered_locations = 4096;
constexpr std::size_t word_size = sizeof(std::uint64_t);

/// How far below its frame pointer a function's prologue puts the stack pointer; zero if that is not plain to see.
std::size_t least_frame_size([[maybe_unused]] Dwfl* session, [[maybe_unused]] Dwarf_Addr address) {
  std::size_t size = 0;
#if defined(__x86_64__)
  Dwfl_Module* const module = ::dwfl_addrmodule(session, address);
  GElf_Off offset = 0;
  GElf_Sym symbol;
  if (::dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr) == nullptr) return 0;
  Dwarf_Addr start = address - offset;
  Dwarf_Addr bias = 0;
  const Elf_Data* const section = ::elf_getdata(::dwfl_module_address_section(module, &start, &bias), nullptr);
  if (section == nullptr || section->d_buf == nullptr || start + offset > section->d_size) return 0;

  std::string_view code{static_cast<const char*>(section->d_buf) + start, offset};
  const auto skip = [&code](std::string_view bytes) {
    const bool is_next = code.starts_with(bytes);
    if (is_next) code.remove_prefix(bytes.size());
    return is_next;
  };
  skip("\xF3\x0F\x1E\xFA");                 // endbr64
  if (!skip("\x55\x48\x89\xE5")) return 0;  // push %rbp; mov %rsp, %rbp
  while (skip("AW") || skip("AV") || skip("AU") || skip("AT") || skip("S")) size += word_size;  // push %r15 ... %rbx
  if (skip("\x48\x83\xE4") && !code.empty()) code.remove_prefix(1);                             // and $n, %rsp
  const std::size_t width = skip("\x48\x81\xEC") ? 4 : static_cast<std::size_t>(skip("\x48\x83\xEC"));  // sub $n, %rsp
  std::uint32_t locals = 0;
  std::memcpy(&locals, code.data(), std::min(width, code.size()));
  size += locals;
#endif
  return size;
}

/// Has libdw unwind a sample as if it were a stopped thread.
class unwinder : pinned {
 public:
  unwinder(Dwfl* session, const stack_sample& sample) : session_{session}, sample_{sample} {
    static constexpr Dwfl_Thread_Callbacks callbacks{next_thread, nullptr, read_word, set_registers, nullptr, nullptr};
    ::dwfl_attach_state(session, nullptr, ::getpid(), &callbacks, this);
  }

  /// An address within the current instruction of each frame.
  std::vector<Dwarf_Addr> addresses() {
    if (unwind() || sample_.has_all_registers) return {frames_.begin(), frames_.begin() + depth_};

    // /proc gives no frame pointer, and the last frame needs one. It points at a saved one and a return address, and
    // it is the first such pair above that frame's variables from which the rest of the stack unwinds.
    std::vector<Dwarf_Addr> certain{frames_.begin(), frames_.begin() + depth_};
    if (certain.empty()) return {sample_.program_counter};
    const std::size_t first = (last_stack_pointer_ - bottom() + least_frame_size(session_, certain.back())) / word_size;
    for (std::size_t i = first; i + 1 < sample_.stack.size() && bottom() + (i * word_size) < sample_.job_base; ++i) {
      if (::dwfl_addrmodule(session_, sample_.stack[i + 1]) == nullptr) continue;
      guessed_frame_pointer_ = bottom() + (i * word_size);
      if (unwind() && depth_ > certain.size() + 1) return {frames_.begin(), frames_.begin() + depth_};
    }
    return certain;
  }

 private:
  [[nodiscard]] std::uintptr_t bottom() const noexcept { return sample_.registers[stack_register]; }

  /// True if it got as far as there is any use in going.
  bool unwind() noexcept {
    depth_ = 0;
    ::dwfl_getthread_frames(session_, ::getpid(), add_frame, this);
    return depth_ == frames_.size() || (depth_ != 0 && last_stack_pointer_ > sample_.job_base);
  }

  static pid_t next_thread(Dwfl* /*session*/, void* self, void** thread) noexcept {
    return std::exchange(*thread, self) == nullptr ? ::getpid() : 0;
  }

  static bool read_word(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* argument) noexcept {
    const auto& self = *static_cast<unwinder*>(argument);
    const auto& red_zone = self.sample_.red_zone;
    if (const std::size_t below = (self.bottom() - address) / word_size;
        self.sample_.has_all_registers && below != 0 && below <= red_zone.size()) {
      *word = red_zone[red_zone.size() - below];
      return true;
    }
    const std::size_t index = (address - self.bottom()) / word_size;
    if (index >= self.sample_.stack.size()) return false;
    *word = self.sample_.stack[index];
    return true;
  }

  static bool set_registers(Dwfl_Thread* thread, void* argument) noexcept {
    const auto& self = *static_cast<unwinder*>(argument);
    const auto& registers = self.sample_.registers;
    ::dwfl_thread_state_register_pc(thread, self.sample_.program_counter);
    if (self.sample_.has_all_registers)
      return ::dwfl_thread_state_registers(thread, 0, register_count, registers.data());
    if (self.guessed_frame_pointer_ != 0)
      ::dwfl_thread_state_registers(thread, frame_register, 1, &self.guessed_frame_pointer_);
    return ::dwfl_thread_state_registers(thread, stack_register, 1, &registers[stack_register]);
  }

  static int add_frame(Dwfl_Frame* frame, void* argument) noexcept {
    auto& self = *static_cast<unwinder*>(argument);
    Dwarf_Addr address = 0;
    bool is_exact = false;
    if (!::dwfl_frame_pc(frame, &address, &is_exact) || ::dwfl_addrmodule(self.session_, address) == nullptr) {
      return DWARF_CB_ABORT;
    }
    ::dwfl_frame_reg(frame, stack_register, &self.last_stack_pointer_);
    self.frames_[self.depth_++] = is_exact ? address : address - 1;
    return self.depth_ < self.frames_.size() ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  Dwfl* session_;
  const stack_sample& sample_;
  Dwarf_Word guessed_frame_pointer_ = 0;
  Dwarf_Word last_stack_pointer_ = 0;
  std::array<Dwarf_Addr, most_stack_frames> frames_{};
  std::size_t depth_ = 0;
};

bool is_scheduler_frame(std::string_view line) {
  // With little debug information an inlined function has a bare name, but its file still tells.
  if (line.contains("src/core/worker.") && !line.contains("nested") && !line.contains("::")) {
    return true;
  }
  constexpr std::string_view prefix = "heddle::detail::";
  if (!line.starts_with(prefix)) return false;
  line.remove_prefix(prefix.size());
  return std::ranges::any_of(std::array{"worker::drive(", "worker::run(", "worker::start", "worker::resume_job(",
                                        "loop_core::run", "pool_worker::run"},
                             [line](const char* function) { return line.starts_with(function); });
}

}  // namespace

std::vector<std::string> backtracer::lines_of(const stack_sample& sample) {
  if (lines_by_location_.size() > most_remembered_locations) lines_by_location_.clear();
  const process_image image;
  std::vector<std::string> lines;
  for (const Dwarf_Addr address : unwinder{image.get(), sample}.addresses()) {
    std::vector<std::string>& known = lines_by_location_[image.locate(address)];
    if (known.empty()) known = image.describe(address);
    for (const std::string& line : known) {
      if (!lines.empty() && is_scheduler_frame(line)) return lines;
      lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace heddle::detail
