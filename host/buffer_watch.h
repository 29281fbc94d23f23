// The checks' watch over the application's touches of one device buffer. The application gets a
// mapping of its own, so that the library's copies are not taken for its touches.
#pragma once

#include <list>

#include "host/checks.h"
#include "host/device_buffer.h"
#include "host/tripwires.h"

namespace trinity::host {

// Safe on any thread.
class BufferWatch {
 public:
  // An output of a run.
  struct Output {
    Region region;
    int req_id;
    std::string title;  // such as `output 0 of model 1 "shapes"`
    CallSite submission;
  };

  // A buffer that the application has given back.
  struct Cleaned {
    std::weak_ptr<const DeviceBuffer> memory;  // alive while a request or a model holds it
    const std::byte* address;
    uint64_t bytes_asked;
    const char* call;
  };

  static Result<std::shared_ptr<BufferWatch>> Create(const SharedNode& node, SharedBuffer memory,
                                                     uint64_t bytes_asked);

  // Null unless the application has allocated that memory through the library, and still has it.
  static std::shared_ptr<BufferWatch> Of(const Region& region);

  // The newest of the recently cleaned buffers that matches.
  static std::optional<Cleaned> FindCleaned(const std::function<bool(const Cleaned&)>& matches);

  BufferWatch(const SharedNode& node, SharedBuffer memory, uint64_t bytes_asked)
      : node_(node), memory_(std::move(memory)), bytes_asked_(bytes_asked) {}

  // The application's mapping, and a vacant page after it.
  MutableByteView pages() const { return pages_; }

  // Reports an input that a failed run has left.
  void CheckInput(const Region& input);

  // Returns whether the output is watched. One that is also an input may be read, and is not.
  bool BeginOutput(const Output& output, bool is_also_input);
  void EndOutput(const Output& output, bool has_failed);

  // The addresses stay reserved and watched, until many later buffers have been cleaned.
  void Clean();

 private:
  struct Watched {
    Region region;
    int req_id;
    std::string title;
    bool has_failed;
    Cleanup tripwire;
  };

  Tripwire TripwireOn(const Region& region) const;
  void WatchFailed(const Output& output);

  const LastingNode node_;
  SharedBuffer memory_;  // null once it is cleaned
  const uint64_t bytes_asked_;
  MutableByteView pages_;
  Cleanup unmap_;

  std::mutex mutex_;
  Cleanup fence_;
  std::list<Watched> outputs_;
};

}  // namespace trinity::host
