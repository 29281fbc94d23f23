#include "host/api.h"

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <system_error>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "host/c_values.h"
#include "host/per_process.h"

namespace trinity::host {
namespace {

constexpr const char* kLogName = "npu-engine";
constexpr size_t kMaxLogLine = 4096;

struct HandleTable {
  std::mutex mutex;
  std::map<npudev_h, std::shared_ptr<Handle>> handles;
};

// A forked child goes on counting, so that it cannot mistake its parent's handles for its own.
std::atomic<uintptr_t> last_handle = 0;

// The library reads only the variables that concern it. The others are the device's.
template <class T>
Result<T> ReadVariable(const char* name, Result<T> (*parse)(std::string_view), T unset) {
  const char* text = getenv(name);
  if (text == nullptr || *text == '\0') return unset;
  return parse(Trim(text)).or_else([&](const Error& error) -> Result<T> {
    return Fail(EINVAL, "{} is \"{}\", but must be {}", name, text, error.reason);
  });
}

Result<Environment> ApplySettings() {
  const log::Level level = TRY(ReadVariable("NE_LOG_LEVEL", log::ParseLevel, log::Level::kError));
  TRY(log::Open(kLogName, level, TRY(ReadVariable<std::string>("NE_LOG_DIR", ParsePath, ""))));
  std::string folder = TRY(ReadVariable<std::string>("NE_PREFIX_PROFILE", ParsePath, ""));
  return Environment{std::move(folder)};
}

}  // namespace

const Result<Environment>& LibrarySettings() {
  static const auto* const settings = new Result<Environment>(ApplySettings());
  return *settings;
}

npudev_h AddHandle(std::shared_ptr<Handle> handle) {
  HandleTable& table = OfThisProcess<HandleTable>();
  const std::scoped_lock lock(table.mutex);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never dereferenced.
  return table.handles.emplace(reinterpret_cast<npudev_h>(++last_handle), std::move(handle))
      .first->first;
}

Result<std::shared_ptr<Handle>> FindHandle(npudev_h dev) {
  TRY(Require(dev, "dev"));
  HandleTable& table = OfThisProcess<HandleTable>();
  const std::scoped_lock lock(table.mutex);
  const auto found = table.handles.find(dev);
  if (found != table.handles.end()) return found->second;
  return Fail(EINVAL,
              "dev is not from getNPUdeviceByType in this process, or putNPUdevice has released "
              "it; after fork, a child must open handles of its own");
}

void RemoveHandle(npudev_h dev) {
  HandleTable& table = OfThisProcess<HandleTable>();
  const std::scoped_lock lock(table.mutex);
  table.handles.erase(dev);
}

int Report(const char* function, const Error& error) {
  std::ignore = LibrarySettings();
  log::Error("{}: {}", function, error.reason);
  return -error.code;
}

// The standard library throws only when memory or threads run out.
int Report(const char* function, const std::exception& exception) {
  const auto* system = dynamic_cast<const std::system_error*>(&exception);
  return Report(function, {system != nullptr ? system->code().value() : ENOMEM, exception.what()});
}

Status Require(const void* pointer, const char* parameter) {
  if (pointer == nullptr) return Fail(EINVAL, "{} is null", parameter);
  return {};
}

}  // namespace trinity::host

using namespace trinity;
using namespace trinity::host;

void getVersion(uint32_t* major, uint32_t* minor, uint32_t* extra) {
  if (major != nullptr) *major = NPU_API_MAJOR;
  if (minor != nullptr) *minor = NPU_API_MINOR;
  if (extra != nullptr) *extra = NPU_API_EXTRA;
}

void writeNPU_log(npu_loglevel level, const char* tag, const char* format, ...) {
  static_assert(NPU_LOG_INFO == static_cast<int>(log::Level::kInfo));
  va_list arguments;
  va_start(arguments, format);
  Call(__func__, [&]() -> Status {
    std::ignore = LibrarySettings();
    TRY(Require(tag, "tag"));
    TRY(Require(format, "format"));
    if (NumberOf(level) >= NPU_LOG_END) return Fail(EINVAL, "{} is no level", NumberOf(level));
    std::array<char, kMaxLogLine> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    std::string_view text = line.data();
    if (text.ends_with('\n')) text.remove_suffix(1);
    log::At(static_cast<log::Level>(level), "{}: {}", tag, text);
    return {};
  });
  va_end(arguments);
}
