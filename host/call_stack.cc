#include "host/call_stack.h"

#include <fcntl.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/file.h"
#include "host/per_process.h"

namespace trinity::host {
namespace {

constexpr size_t kMaxUnwoundFrames = 64;

struct ModulePaths {
  std::mutex mutex;
  std::map<std::string, std::string> by_name;
};

// On 32-bit Arm the lowest bit of a return address only says that the code is Thumb.
uintptr_t InsideCall(uintptr_t return_address) {
#ifdef __arm__
  return_address &= ~uintptr_t{1};
#endif
  return return_address - 1;
}

// The loader's name for a module may be relative, or lie in qemu-user's root. Opening it tells.
std::string PathOfModule(const std::string& name) {
  auto& paths = OfThisProcess<ModulePaths>();
  const std::scoped_lock lock(paths.mutex);
  const auto [known, is_new] = paths.by_name.emplace(name, name);
  if (!is_new) return known->second;
  const UniqueFd file(name.empty() ? -1 : open(name.c_str(), O_RDONLY | O_CLOEXEC));
  std::error_code error;
  const std::string link = name.empty() ? "/proc/self/exe" : DescriptorPath(file.get());
  const std::string path = std::filesystem::read_symlink(link, error);
  if (!error) known->second = path;
  return known->second;
}

}  // namespace

CallSite CurrentCall() {
  CallSite site{current_entry.name};
  if (current_entry.return_address == nullptr) return site;
  site.stack.reserve(kMaxUnwoundFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& stack = *static_cast<std::vector<uintptr_t>*>(data);
        stack.push_back(InsideCall(_Unwind_GetIP(context)));
        return stack.size() < kMaxUnwoundFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &site.stack);
  // C code for 32-bit Arm has no tables for unwinding by default, so there only this one is known.
  const uintptr_t caller = InsideCall(reinterpret_cast<uintptr_t>(current_entry.return_address));
  site.stack.erase(site.stack.begin(), std::ranges::find(site.stack, caller));
  if (site.stack.empty()) site.stack.push_back(caller);
  return site;
}

std::optional<CodePlace> FindCode(uintptr_t address) {
  struct Search {
    uintptr_t address;
    const char* name = nullptr;
    uintptr_t bias = 0;
  } search{address};
  const auto look_in = [](dl_phdr_info* module, size_t /*size*/, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    for (const auto& part : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (part.p_type == PT_LOAD &&
          wanted.address - module->dlpi_addr - part.p_vaddr < part.p_memsz) {
        wanted.name = module->dlpi_name;
        wanted.bias = module->dlpi_addr;
        return 1;
      }
    }
    return 0;
  };
  if (dl_iterate_phdr(look_in, &search) == 0) return std::nullopt;
  return CodePlace{PathOfModule(search.name), address - search.bias};
}

}  // namespace trinity::host
