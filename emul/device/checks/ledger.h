// Who allocated and freed each buffer, and who registered each model or took a profile. What is
// left on it when a process has ended is that process's leak.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "emul/device/checks/findings.h"
#include "emul/device/models.h"

namespace trinity::emul {

// What the bytes between the size that was asked for and the end of the page should hold.
enum class Margin { kZeros, kPattern, kUnwatched };

struct BufferStory {
  uint64_t id;
  uint64_t bytes_asked;
  Event allocation;
  std::optional<int> fd;  // as its allocator got it; none while it is being handed over
  std::optional<Event> release;
  bool is_accounted_for = false;  // someone tried to free it, or a library answers for it
  bool is_from_library = false;
  bool is_private = false;     // to its library, so that the application cannot reach it
  bool has_been_used = false;  // by a request
  Margin margin = Margin::kZeros;
  std::optional<Event> cleaning;   // when the application gave it back to its library
  std::optional<Step> latest_run;  // of the library's that has it as an output

  std::vector<Step> History() const;
};

struct ModelStory {
  Event registration;
  std::string label;  // as the application knows it
  std::string name;   // from its header
  bool is_from_library = false;
  uint64_t weights_buffer = 0;    // which a library's model has had since its registration
  bool is_accounted_for = false;  // a library answers for it, as the Python package does

  std::string Title() const;
};

class Ledger {
 public:
  Ledger(Buffers& buffers, const Models& models, Findings& findings)
      : buffers_(buffers), models_(models), findings_(findings) {}

  void AddBuffer(BufferStory story);
  void NoteGiven(uint64_t id, const Result<int>& fd);
  void NoteRelease(uint64_t id, int fd, const Event& release);
  BufferStory* FindBuffer(uint64_t id);

  // The buffer that a process freed under this number, which it may have closed since.
  const BufferStory* FindFreed(pid_t pid, int fd) const;

  // The library keeps the addresses of its latest cleaned buffers reserved, so they name those.
  void NoteCleaned(uint64_t address, const BufferStory& story);
  const BufferStory* FindCleaned(pid_t pid, uint64_t address) const;

  void AddProfile(uint64_t address, int32_t req_id, const Event& event);
  void RemoveProfile(const Identity& who, uint64_t address);

  void AddModel(uint32_t device, uint64_t id, ModelStory story);
  void RemoveModel(uint32_t device, uint64_t id) { model_stories_.erase({device, id}); }
  ModelStory* FindModel(uint32_t device, uint64_t id);

  // Reports the leaks of processes that have ended. Unless this is the `last` time, it waits with
  // those whose buffers or models another process may yet release.
  void Sweep(bool last);

 private:
  struct Process {
    Identity who;
    std::map<int, BufferStory> freed;
    std::deque<std::pair<uint64_t, BufferStory>> cleaned;  // by address, the newest first
    std::map<uint64_t, Step> profiles;                     // by address
    uint64_t leaked_buffers = 0;
    uint64_t leaked_bytes = 0;
    uint64_t leaked_models = 0;
    std::vector<Step> leak_history;
    bool leaked_from_library = false;
  };

  Process& ProcessOf(const Identity& who);
  void CountLeak(const BufferStory& story);
  void CountLeak(const ModelStory& story);
  void ReportLeaks(const Process& process);

  Buffers& buffers_;
  const Models& models_;
  Findings& findings_;
  std::map<uint64_t, BufferStory> buffer_stories_;
  std::map<std::pair<uint32_t, uint64_t>, ModelStory> model_stories_;
  std::map<pid_t, Process> processes_;
};

}  // namespace trinity::emul
