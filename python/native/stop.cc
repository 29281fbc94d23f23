#include "python/native/stop.h"

#include "python/native/objects.h"
#include "python/native/reply.h"

namespace trinity::python {
namespace {

struct Stop final : Object {
  std::stop_source source;
};

}  // namespace

Result<std::stop_token> StopTokenOf(uint64_t stop_id) {
  if (stop_id == 0) return std::stop_token();
  return TRY(Find<Stop>(stop_id))->source.get_token();
}

TRIV2_EXPORT Reply* triv2_new_stop() {
  return Answer(
      []() -> Result<std::string> { return std::to_string(AddObject(std::make_shared<Stop>())); });
}

// Ends the call that was given this object, and any that is given it later.
TRIV2_EXPORT Reply* triv2_stop(uint64_t stop_id) {
  return Answer([&]() -> Result<std::string> {
    TRY(Find<Stop>(stop_id))->source.request_stop();
    return "";
  });
}

}  // namespace trinity::python
