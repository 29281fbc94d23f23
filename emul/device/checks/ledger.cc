#include "emul/device/checks/ledger.h"

#include <fmt/ranges.h>

#include <set>

namespace trinity::emul {
namespace {

constexpr size_t kMaxLeaksTold = 8;
constexpr size_t kMaxCleanedKept = 256;
constexpr size_t kMaxProfilesKept = 4096;

}  // namespace

std::vector<Step> BufferStory::History() const {
  const std::string number = fd ? fmt::format(", descriptor {}", *fd) : "";
  std::vector<Step> steps{allocation.Tell(
      fmt::format("buffer {}{}, {}: allocated", id, number, Counted(bytes_asked, "byte")))};
  if (const std::optional<Event>& end = cleaning ? cleaning : release) {
    steps.push_back(end->Tell(fmt::format("buffer {}: freed", id)));
  }
  return steps;
}

std::string ModelStory::Title() const {
  return name.empty() ? label : fmt::format("{} \"{}\"", label, name);
}

Ledger::Process& Ledger::ProcessOf(const Identity& who) {
  const auto [process, is_new] = processes_.try_emplace(who.pid);
  if (is_new || who.tid == who.pid) process->second.who = who;
  return process->second;
}

void Ledger::AddBuffer(BufferStory story) {
  ProcessOf(story.allocation.who);
  const uint64_t id = story.id;
  buffer_stories_.emplace(id, std::move(story));
}

void Ledger::NoteGiven(uint64_t id, const Result<int>& fd) {
  BufferStory* story = FindBuffer(id);
  if (story == nullptr) return;
  if (!fd) {
    buffer_stories_.erase(id);
    return;
  }
  story->fd = *fd;
  if (!story->release) ProcessOf(story->allocation.who).freed.erase(*fd);
}

void Ledger::NoteRelease(uint64_t id, int fd, const Event& release) {
  BufferStory* story = FindBuffer(id);
  if (story == nullptr || story->release) return;
  story->release = release;
  ProcessOf(release.who).freed.insert_or_assign(fd, *story);
}

BufferStory* Ledger::FindBuffer(uint64_t id) {
  const auto found = buffer_stories_.find(id);
  return found != buffer_stories_.end() ? &found->second : nullptr;
}

const BufferStory* Ledger::FindFreed(pid_t pid, int fd) const {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return nullptr;
  const auto found = process->second.freed.find(fd);
  return found != process->second.freed.end() ? &found->second : nullptr;
}

void Ledger::NoteCleaned(uint64_t address, const BufferStory& story) {
  auto& cleaned = ProcessOf(story.cleaning->who).cleaned;
  if (cleaned.size() == kMaxCleanedKept) cleaned.pop_back();
  cleaned.emplace_front(address, story);
}

const BufferStory* Ledger::FindCleaned(pid_t pid, uint64_t address) const {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return nullptr;
  for (const auto& [its_address, story] : process->second.cleaned) {
    if (its_address == address) return &story;
  }
  return nullptr;
}

void Ledger::AddProfile(uint64_t address, int32_t req_id, const Event& event) {
  std::map<uint64_t, Step>& profiles = ProcessOf(event.who).profiles;
  if (profiles.size() == kMaxProfilesKept) return;
  profiles[address] = event.Tell(fmt::format("the profile of request {}: taken", req_id));
}

void Ledger::RemoveProfile(const Identity& who, uint64_t address) {
  ProcessOf(who).profiles.erase(address);
}

void Ledger::AddModel(uint32_t device, uint64_t id, ModelStory story) {
  // The id is free again only if a close has dropped the model that had it.
  if (const ModelStory* dropped = FindModel(device, id)) CountLeak(*dropped);
  ProcessOf(story.registration.who);
  model_stories_.insert_or_assign({device, id}, std::move(story));
}

ModelStory* Ledger::FindModel(uint32_t device, uint64_t id) {
  const auto found = model_stories_.find({device, id});
  return found != model_stories_.end() ? &found->second : nullptr;
}

void Ledger::CountLeak(const BufferStory& story) {
  if (story.is_accounted_for) return;
  Process& process = ProcessOf(story.allocation.who);
  process.leaked_bytes += story.bytes_asked;
  process.leaked_from_library |= story.is_from_library;
  if (++process.leaked_buffers <= kMaxLeaksTold) {
    process.leak_history.push_back(story.History().front());
  }
}

void Ledger::CountLeak(const ModelStory& story) {
  if (story.is_accounted_for) return;
  Process& process = ProcessOf(story.registration.who);
  process.leaked_from_library |= story.is_from_library;
  if (++process.leaked_models <= kMaxLeaksTold) {
    process.leak_history.push_back(story.registration.Tell(story.Title() + ": registered"));
  }
}

void Ledger::Sweep(bool last) {
  std::set<pid_t> ended;
  for (const auto& [pid, process] : processes_) {
    if (HasEnded(pid)) ended.insert(pid);
  }
  const std::set<uint64_t> living = buffers_.LivingIds();
  std::set<pid_t> unsettled;
  std::erase_if(buffer_stories_, [&](const auto& item) {
    const BufferStory& story = item.second;
    const pid_t owner = story.allocation.who.pid;
    const bool lives = !story.fd || living.contains(story.id);
    if (lives && !(last && ended.contains(owner))) {
      if (!story.is_accounted_for) unsettled.insert(owner);
      return false;
    }
    if (story.fd) CountLeak(story);
    return true;
  });
  std::erase_if(model_stories_, [&](const auto& item) {
    const Identity& owner = item.second.registration.who;
    if (!ended.contains(owner.pid)) return false;
    if (!last && models_.Find(item.first.first, owner, item.first.second) != nullptr) {
      unsettled.insert(owner.pid);
      return false;
    }
    CountLeak(item.second);
    return true;
  });
  for (const pid_t pid : ended) {
    if (!unsettled.contains(pid)) ReportLeaks(processes_.extract(pid).mapped());
  }
}

void Ledger::ReportLeaks(const Process& process) {
  const uint64_t held = process.leaked_buffers + process.leaked_models;
  const uint64_t count = held + process.profiles.size();
  if (count == 0) return;
  std::vector<std::string> left;
  std::vector<std::string_view> advice;
  if (process.leaked_buffers != 0) {
    left.push_back(fmt::format("{} ({}) that nobody freed",
                               Counted(process.leaked_buffers, "buffer"),
                               Counted(process.leaked_bytes, "byte")));
  }
  if (process.leaked_models != 0) {
    left.push_back(Counted(process.leaked_models, "model") + " that nobody unregistered");
  }
  if (held != 0) {
    advice.emplace_back(process.leaked_from_library
                            ? "call putNPUdevice, which releases the handle's models and buffers"
                            : "give each model to DEREGISTER_MODEL, and each buffer to "
                              "HWMEM_DEALLOC before you close it");
  }
  std::vector<Step> history = process.leak_history;
  if (!process.profiles.empty()) {
    left.push_back(fmt::format("{}{} that nobody released",
                               process.profiles.size() == kMaxProfilesKept ? "at least " : "",
                               Counted(process.profiles.size(), "profile")));
    advice.emplace_back("give each profile to putNPU_profile");
    history.push_back(process.profiles.begin()->second);
  }
  Event exit{process.who, "exit", {}, history.front().stack};
  exit.who.tid = exit.who.pid;
  if (count > history.size()) {
    history.push_back({fmt::format("and {} more", count - history.size())});
  }
  findings_.Add(exit,
                {.kind = TRINITY_EMUL_LEAK,
                 .message = fmt::format("The process ended with {}.", fmt::join(left, ", and ")),
                 .history = std::move(history),
                 .advice = fmt::format("{}.", fmt::join(advice, ", and "))});
}

}  // namespace trinity::emul
