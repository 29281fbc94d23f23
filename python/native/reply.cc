#include "python/native/reply.h"

#include <system_error>

namespace trinity::python {
namespace {

struct OwningReply : Reply {
  OwningReply(int error, std::string text) : bytes(std::move(text)) {
    code = error;
    data = bytes.data();
    size = bytes.size();
  }

  std::string bytes;
};

}  // namespace

// The standard library throws only when memory or threads run out.
Reply* Answer(const std::function<Result<std::string>()>& body) noexcept {
  try {
    Result<std::string> result = body();
    if (!result) return new OwningReply(result.error().code, result.error().reason);
    return result->empty() ? nullptr : new OwningReply(0, *std::move(result));
  } catch (const std::system_error& error) {
    return new OwningReply(error.code().value(), error.what());
  } catch (const std::exception&) {
    return new OwningReply(ENOMEM, "out of memory");
  }
}

std::vector<std::string> StringsOf(const char* const* list) {
  std::vector<std::string> strings;
  for (; *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

TRIV2_EXPORT void triv2_free(Reply* reply) { delete static_cast<OwningReply*>(reply); }

}  // namespace trinity::python
