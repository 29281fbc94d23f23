#include "emul/device/checks/ledger.h"

#include <set>

namespace trinity::emul {
namespace {

constexpr size_t kMaxLeaksTold = 8;

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

std::string Tell(const Deed& deed) {
  return fmt::format("{} in {} at {:.3f} s", deed.call, NameOfThread(deed.who),
                     std::chrono::duration<double>(deed.time).count());
}

std::vector<std::string> BufferStory::History() const {
  const std::string number = fd ? fmt::format(", descriptor {}", *fd) : "";
  const std::string size = is_from_library ? "" : ", " + Counted(bytes_asked, "byte");
  std::vector<std::string> lines{
      fmt::format("buffer {}{}{}: allocated by {}", id, number, size, Tell(allocation))};
  if (const std::optional<Deed>& end = cleaning ? cleaning : release) {
    lines.push_back(fmt::format("buffer {}: freed by {}", id, Tell(*end)));
  }
  return lines;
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
  if (!fd) return void(buffer_stories_.erase(id));
  story->fd = *fd;
  if (!story->release) ProcessOf(story->allocation.who).freed.erase(*fd);
}

void Ledger::NoteRelease(uint64_t id, int fd, const Deed& release) {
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
    process.leak_history.push_back(story.Title() + ": registered by " + Tell(story.registration));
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
  const uint64_t count = process.leaked_buffers + process.leaked_models;
  if (count == 0) return;
  std::string left;
  if (process.leaked_buffers != 0) {
    left = fmt::format("{} ({}) that nobody freed", Counted(process.leaked_buffers, "buffer"),
                       Counted(process.leaked_bytes, "byte"));
  }
  if (process.leaked_models != 0) {
    left += fmt::format("{}{} that nobody unregistered", left.empty() ? "" : ", and ",
                        Counted(process.leaked_models, "model"));
  }
  Finding finding{
      .kind = TRINITY_EMUL_LEAK,
      .who = process.who,
      .call = "exit",
      .message = fmt::format("The process ended with {}.", left),
      .history = process.leak_history,
      .advice = process.leaked_from_library
                    ? "call putNPUdevice, which releases the handle's models and buffers."
                    : "give each model to DEREGISTER_MODEL, and each buffer to HWMEM_DEALLOC "
                      "before you close it."};
  finding.who.tid = finding.who.pid;
  if (count > finding.history.size()) {
    finding.history.push_back(fmt::format("and {} more", count - finding.history.size()));
  }
  findings_.Add(std::move(finding));
}

}  // namespace trinity::emul
