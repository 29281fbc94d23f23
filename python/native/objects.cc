#include "python/native/objects.h"

#include <pthread.h>

#include <map>
#include <mutex>

#include "base/file.h"
#include "host/device_buffer.h"
#include "python/native/reply.h"

namespace trinity::python {
namespace {

using ObjectTable = std::map<uint64_t, std::shared_ptr<Object>>;

std::mutex table_mutex;
uint64_t last_object_id = 0;
// Never destroyed: Python's daemon threads may still call us while it exits.
ObjectTable* objects = nullptr;

}  // namespace

uint64_t AddObject(std::shared_ptr<Object> object) {
  const std::scoped_lock lock(table_mutex);
  return objects->emplace(++last_object_id, std::move(object)).first->first;
}

Result<std::shared_ptr<Object>> FindObject(uint64_t id) {
  const std::scoped_lock lock(table_mutex);
  const auto found = objects->find(id);
  if (found == objects->end()) return Fail(EBADF, "the model or its device is closed");
  return found->second;
}

// The first call. The worker program is found from `bin_folder`, as `triv2` finds it from its own.
TRIV2_EXPORT Reply* triv2_start(const char* bin_folder) {
  return Answer([&]() -> Result<std::string> {
    if (objects != nullptr) return "";
    ActAsProgramIn(bin_folder);
    host::DeviceBuffer::KeepFromChildren();
    objects = new ObjectTable;
    pthread_atfork([] { table_mutex.lock(); }, [] { table_mutex.unlock(); },
                   [] {
                     objects = new ObjectTable;
                     table_mutex.unlock();
                   });
    return "";
  });
}

// An unknown id is no error, as it may be from before a fork.
TRIV2_EXPORT Reply* triv2_close(uint64_t id) {
  return Answer([&]() -> Result<std::string> {
    std::unique_lock lock(table_mutex);
    const auto removed = objects->extract(id);
    lock.unlock();
    return "";
  });
}

}  // namespace trinity::python
