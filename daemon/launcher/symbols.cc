#include "daemon/launcher/symbols.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/cleanup.h"

namespace trinity::launcher {
namespace {

std::string Demangled(const char* symbol) {
  if (symbol == nullptr) return "";
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  char* text = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  const Cleanup release([text] { std::free(text); });
  return text != nullptr ? text : symbol;
}

const char* TextOf(Dwarf_Die* entry, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &found));
}

Dwarf_Word NumberOf(Dwarf_Die* entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(entry, attribute, &found), &number);
  return number;
}

std::string PathIn(Dwarf_Die* unit, const char* file) {
  if (file == nullptr) return "";
  const char* folder = TextOf(unit, DW_AT_comp_dir);
  return (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal();
}

// libdw's own search needs .debug_aranges, which clang does not write.
std::optional<Dwarf_Die> UnitAround(Dwarf* debug_info, Dwarf_Addr address) {
  Dwarf_CU* next = nullptr;
  Dwarf_Die unit;
  while (debug_info != nullptr &&
         dwarf_get_units(debug_info, next, &next, nullptr, nullptr, &unit, nullptr) == 0) {
    if (dwarf_haspc(&unit, address) == 1) return unit;
  }
  return std::nullopt;
}

// The inlined calls around an address, outermost first. dwarf_getscopes does not look inside
// namespaces, and stops at the innermost call.
void FindInlinedCalls(Dwarf_Die* scope, Dwarf_Addr address, std::vector<Dwarf_Die>& calls,
                      int depth_left = 256) {
  Dwarf_Die child;
  for (bool exists = depth_left > 0 && dwarf_child(scope, &child) == 0; exists;
       exists = dwarf_siblingof(&child, &child) == 0) {
    const bool has_it = dwarf_haspc(&child, address) == 1;
    if (has_it && dwarf_tag(&child) == DW_TAG_inlined_subroutine) calls.push_back(child);
    if (has_it || dwarf_tag(&child) == DW_TAG_namespace) {
      FindInlinedCalls(&child, address, calls, depth_left - 1);
    }
    if (has_it) return;
  }
}

bool IsRuntime(const emul::Frame& frame) {
  constexpr std::array kModules{"libc.so", "libc-2", "libasan.so", "libtsan.so", "libclang_rt."};
  const std::string name = std::filesystem::path(frame.module).filename();
  return std::ranges::any_of(kModules, [&](const char* each) { return name.starts_with(each); }) ||
         (frame.function == "ioctl" && frame.line == 0);
}

}  // namespace

void EndDwfl::operator()(Dwfl* session) const { dwfl_end(session); }

UniqueDwfl BeginDwfl() {
  static constexpr Dwfl_Callbacks kCallbacks{
      .find_elf = dwfl_linux_proc_find_elf,
      .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                           GElf_Word, char**) { return -1; }};
  return UniqueDwfl(dwfl_begin(&kCallbacks));
}

emul::Stack Symbols::Describe(const emul::Stack& stack) {
  emul::Stack described;
  for (const emul::Frame& frame : stack) AddFrames(frame, described);
  const auto first_own = std::ranges::find_if_not(described, IsRuntime);
  if (first_own != described.end()) described.erase(described.begin(), first_own);
  return described;
}

void Symbols::AddFrames(emul::Frame frame, emul::Stack& stack) {
  UniqueDwfl& session = modules_[frame.module];
  if (std::error_code ignored;
      !session && std::filesystem::is_regular_file(frame.module, ignored)) {
    session = BeginDwfl();
    dwfl_report_elf(session.get(), "", frame.module.c_str(), -1, 0, /*add_p_vaddr=*/true);
    dwfl_report_end(session.get(), nullptr, nullptr);
  }
  Dwfl_Module* module = session ? dwfl_addrmodule(session.get(), frame.offset) : nullptr;
  // Without its size, a stripped program's function would pass for the exported one before it.
  GElf_Off into = 0;
  GElf_Sym symbol{};
  const char* name =
      dwfl_module_addrinfo(module, frame.offset, &into, &symbol, nullptr, nullptr, nullptr);
  const std::string function = into < symbol.st_size ? Demangled(name) : "";

  Dwarf_Addr bias = 0;
  Dwarf* debug_info = dwfl_module_getdwarf(module, &bias);
  const Dwarf_Addr address = frame.offset - bias;
  if (std::optional<Dwarf_Die> unit = UnitAround(debug_info, address)) {
    Dwarf_Line* line = dwarf_getsrc_die(&*unit, address);
    frame.file = PathIn(&*unit, dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &frame.line);
    std::vector<Dwarf_Die> calls;
    FindInlinedCalls(&*unit, address, calls);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&*unit, &files, nullptr);
    for (; !calls.empty(); calls.pop_back()) {
      Dwarf_Die* call = &calls.back();
      const char* linkage_name = TextOf(call, DW_AT_linkage_name);
      frame.function = Demangled(linkage_name != nullptr ? linkage_name : TextOf(call, DW_AT_name));
      stack.push_back(frame);
      frame.file =
          PathIn(&*unit, dwarf_filesrc(files, NumberOf(call, DW_AT_call_file), nullptr, nullptr));
      frame.line = static_cast<int>(NumberOf(call, DW_AT_call_line));
    }
  }
  frame.function = function;
  stack.push_back(std::move(frame));
}

}  // namespace trinity::launcher
