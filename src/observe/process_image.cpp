#include "observe/process_image.hpp"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <new>
#include <string_view>

#include "observe/text.hpp"

namespace heddle::detail {
namespace {

/// A program that has been replaced on disk can still be read through /proc.
const char* readable_path(const char* mapped) {
  constexpr const char* own = "/proc/self/exe";
  std::array<char, PATH_MAX> target{};
  return ::readlink(own, target.data(), target.size() - 1) > 0 && std::string_view{target.data()} == mapped ? own
                                                                                                            : mapped;
}

// libdw's own finders would leave descriptors for child processes to inherit, try to trace this process for its vDSO,
// and ask debuginfod servers.
int find_binary(Dwfl_Module* /*module*/, void** vdso, const char* name, Dwarf_Addr /*base*/, char** /*file*/,
                Elf** elf) {
  if (auto* const image = static_cast<std::string*>(*vdso)) {
    *elf = ::elf_memory(image->data(), image->size());
    return -1;
  }
  const char* const path = readable_path(name);
  struct stat status{};
  if (::stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return -1;
  const int file = ::open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  *elf = ::elf_begin(file, ELF_C_READ_MMAP_PRIVATE, nullptr);
  ::elf_cntl(*elf, ELF_C_FDREAD);
  ::close(file);
  return -1;
}

template <class... Args>
int find_debug_file(Args... args) {
  const int file = ::dwfl_build_id_find_debuginfo(args...);
  if (file >= 0) ::fcntl(file, F_SETFD, FD_CLOEXEC);
  return file;
}

constexpr Dwfl_Callbacks file_finders{find_binary, find_debug_file, nullptr, nullptr};

/// Adds the inlined calls under `scope` that hold `address`, innermost first. False if no function there holds it.
bool find_inlined(Dwarf_Die& scope, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int end = ::dwarf_child(&scope, &child); end == 0; end = ::dwarf_siblingof(&child, &child)) {
    const int tag = ::dwarf_tag(&child);
    const bool is_inlined = tag == DW_TAG_inlined_subroutine;
    const bool holds = (is_inlined || tag == DW_TAG_subprogram) && ::dwarf_haspc(&child, address) > 0;
    if (is_inlined && !holds) continue;
    if (!find_inlined(child, address, calls) && !holds) continue;
    if (is_inlined) calls.push_back(child);
    return true;
  }
  return false;
}

std::string name_of_inlined(Dwarf_Die& call) {
  Dwarf_Attribute attribute;
  if (const char* symbol = ::dwarf_formstring(::dwarf_attr_integrate(&call, DW_AT_linkage_name, &attribute))) {
    return demangled(symbol);
  }
  const char* const name = ::dwarf_diename(&call);
  return name != nullptr ? name : "??";
}

std::string place_of_line(const char* file, Dwarf_Word line) {
  return fmt::format("at {}:{}", file != nullptr ? file : "??", line);
}

std::string place_of_call(Dwarf_Die& unit, Dwarf_Die& call) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  ::dwarf_formudata(::dwarf_attr(&call, DW_AT_call_file, &attribute), &file);
  ::dwarf_formudata(::dwarf_attr(&call, DW_AT_call_line, &attribute), &line);
  Dwarf_Files* files = nullptr;
  ::dwarf_getsrcfiles(&unit, &files, nullptr);
  return place_of_line(::dwarf_filesrc(files, file, nullptr, nullptr), line);
}

}  // namespace

process_image::process_image() : session_{::dwfl_begin(&file_finders), ::dwfl_end} {
  if (!session_) throw std::bad_alloc{};
  if (std::FILE* const maps = std::fopen("/proc/self/maps", "re")) {
    ::dwfl_linux_proc_maps_report(get(), maps);
    static_cast<void>(std::fclose(maps));
  }
  if (const std::uintptr_t base = ::getauxval(AT_SYSINFO_EHDR)) {
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
    vdso_.assign(reinterpret_cast<const char*>(base), header.e_shoff + (header.e_shnum * header.e_shentsize));
    void** data = nullptr;
    ::dwfl_module_info(::dwfl_report_module(get(), "[vdso]", base, base + vdso_.size()), &data, nullptr, nullptr,
                       nullptr, nullptr, nullptr, nullptr);
    if (data != nullptr) *data = &vdso_;
  }
  ::dwfl_report_end(get(), nullptr, nullptr);
}

std::string process_image::locate(std::uintptr_t address) const {
  Dwarf_Addr base = 0;
  const char* const name = ::dwfl_module_info(::dwfl_addrmodule(get(), address), nullptr, &base, nullptr, nullptr,
                                              nullptr, nullptr, nullptr);
  const std::string_view path = name != nullptr ? name : "??";
  return fmt::format("{}+{:#x}", path.substr(path.rfind('/') + 1), address - base);
}

std::vector<std::string> process_image::describe(std::uintptr_t address) const {
  Dwfl_Module* const module = ::dwfl_addrmodule(get(), address);
  std::vector<std::string> lines;
  std::string place = "in " + locate(address);

  // Clang writes no index of addresses, which libdw's own look-up needs, so each unit is asked in turn.
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = ::dwfl_module_nextcu(module, nullptr, &bias);
  while (unit != nullptr && ::dwarf_haspc(unit, address - bias) <= 0) unit = ::dwfl_module_nextcu(module, unit, &bias);
  if (Dwarf_Line* const line = unit != nullptr ? ::dwarf_getsrc_die(unit, address - bias) : nullptr) {
    int number = 0;
    ::dwarf_lineno(line, &number);
    place = place_of_line(::dwarf_linesrc(line, nullptr, nullptr), number);
    std::vector<Dwarf_Die> calls;
    find_inlined(*unit, address - bias, calls);
    for (Dwarf_Die& call : calls) {
      lines.push_back(name_of_inlined(call) + " " + std::exchange(place, place_of_call(*unit, call)));
    }
  }
  const char* const found = module != nullptr ? ::dwfl_module_addrname(module, address) : nullptr;
  std::string symbol = found != nullptr ? found : "??";
  symbol = symbol.substr(0, symbol.find('@'));  // Without its version.
  lines.push_back((symbol.starts_with("_Z") ? demangled(symbol.c_str()) : symbol) + " " + place);
  return lines;
}

}  // namespace heddle::detail
