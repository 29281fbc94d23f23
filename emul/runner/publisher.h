// Writes and removes profile files on a thread of its own, since a file system can take any time.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "base/event_loop.h"
#include "emul/run.h"
#include "emul/runner/profile_folder.h"

namespace trinity::emul {

class Publisher {
 public:
  class File;

  Publisher(EventLoop& loop, ProfileFolder folder) : loop_(loop), folder_(std::move(folder)) {}
  ~Publisher();

  // Call this before any other member. It blocks.
  Status Prepare() { return folder_.Prepare(); }

  // Applications look in a folder that they named as soon as their run has ended. They find a file
  // in any other only by asking, so there it is not written until one does.
  bool files_are_awaited() const { return folder_.named(); }

  // The first FindPath writes the file. With no `profile` it is empty, for a back end to fill in,
  // and does not count as whole.
  std::shared_ptr<File> Publish(const RunTerms& terms, uint32_t device,
                                std::shared_ptr<const RunProfile> profile);

  // For when the loop has stopped: waits for the thread, and makes the calls that are owed.
  void Settle();

 private:
  struct Chore {
    std::function<void()> work;  // on the thread
    std::function<void()> then;  // on the loop; may be null
  };

  void Add(Chore chore);
  void Wake();
  void Work();
  void DoChores(std::unique_lock<std::mutex>& lock);
  void CallBack();

  EventLoop& loop_;
  ProfileFolder folder_;
  Cleanup batch_timer_;

  std::mutex mutex_;
  std::condition_variable woken_;
  std::deque<Chore> chores_;
  std::vector<std::function<void()>> callbacks_;
  bool has_batch_ = false;
  bool ending_ = false;
  std::jthread thread_;
};

class Publisher::File final : public ProfileFile {
 public:
  File(Publisher& publisher, const RunTerms& terms, uint32_t device,
       std::shared_ptr<const RunProfile> profile);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override;

  void FindPath(std::function<void(const std::string&)> then) override;

  void MarkWhole() { whole_ = true; }

 private:
  void Write();

  Publisher& publisher_;
  const uint32_t device_;
  std::shared_ptr<const RunProfile> profile_;          // until it is written
  const std::shared_ptr<ProfileFolder::Entry> entry_;  // its fields are the thread's alone
  bool written_ = false;
  bool whole_;
};

}  // namespace trinity::emul
