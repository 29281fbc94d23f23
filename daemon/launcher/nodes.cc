#include "daemon/launcher/nodes.h"

namespace trinity::launcher {

std::optional<uint32_t> NodeNumber(std::string_view name) {
  constexpr std::string_view kStem = "triv2-";
  if (name == "triv2") return 0;
  if (name.size() != kStem.size() + 1 || !name.starts_with(kStem)) return std::nullopt;
  if (name.back() < '0' || name.back() > '9') return std::nullopt;
  return name.back() - '0';
}

Result<std::shared_ptr<OpenFile>> ExplainHiddenDescriptor(const Error& error) {
  if (error.code == ENOENT || error.code == ESRCH) return nullptr;
  if (error.code != EACCES) return Failure(error);
  return Fail(EPERM, "cannot look into a process that is not dumpable; try --nodes private");
}

}  // namespace trinity::launcher
