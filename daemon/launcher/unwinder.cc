#include "daemon/launcher/unwinder.h"

#include <elfutils/libdwfl.h>

#include <chrono>
#include <csignal>
#include <iterator>
#include <sstream>

#include "base/program.h"
#include "base/text.h"
#include "daemon/foreign_thread.h"
#include "daemon/processor.h"

namespace trinity::launcher {
namespace {

constexpr size_t kMaxFrames = 64;
constexpr size_t kMaxProcessesKept = 8;
constexpr std::chrono::seconds kStopPatience{1};

// The call's number, or -1 in a fault; any arguments; the stack pointer; and the instruction.
std::vector<std::string> WordsOfWait(pid_t tid) {
  ProcFile file;
  std::istringstream text(std::string(file.Read(tid, "syscall").value_or("")));
  return {std::istream_iterator<std::string>(text), {}};
}

// This does not use wait, since the supervisor's wait for the command may take the news first.
std::optional<processor::Registers> AwaitStop(pid_t tid) {
  const auto deadline = std::chrono::steady_clock::now() + kStopPatience;
  processor::Registers registers{};
  while (!registers.ReadFrom(tid)) {
    if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::microseconds(10));
  }
  return registers;
}

// A signal may have stopped the thread before our interrupt did, and must not be lost.
void Detach(pid_t tid) {
  siginfo_t stop{};
  const bool is_signal =
      ptrace(PTRACE_GETSIGINFO, tid, nullptr, &stop) == 0 && stop.si_code >> 8 != PTRACE_EVENT_STOP;
  ptrace(PTRACE_DETACH, tid, nullptr, is_signal ? long{stop.si_signo} : 0L);
}

int AddFrame(Dwfl_Frame* frame, void* data) {
  auto& stack = *static_cast<emul::Stack*>(data);
  Dwarf_Addr address = 0;
  bool is_innermost = false;
  if (!dwfl_frame_pc(frame, &address, &is_innermost)) return DWARF_CB_ABORT;
  if (!is_innermost) --address;  // from the return address into the call
  Dwfl_Module* module = dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(frame)), address);
  GElf_Addr bias = 0;
  if (dwfl_module_getelf(module, &bias) == nullptr) return DWARF_CB_ABORT;
  const char* path =
      dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  stack.push_back({path, address - bias});
  return stack.size() < kMaxFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

}  // namespace

struct Unwinder::Thread {
  pid_t tid;
  uint64_t instruction;
  int first_register;  // DWARF's number
  std::vector<uint64_t> registers;
  bool is_32_bit = false;
};

std::optional<emul::Stack> Unwinder::Trace(pid_t pid, pid_t tid,
                                           const std::function<void()>& release) {
  std::optional<emul::Stack> stack;
  // When a tracer ends, the kernel lets go of a thread that has died meanwhile or never stopped.
  std::ignore = StartThread([&] {
    if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0) return;
    if (ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr) != 0) return;
    release();
    stack.emplace();
    if (const auto registers = AwaitStop(tid)) {
      stack = Unwind(pid, {tid, registers->instruction(), 0, registers->InDwarfOrder(),
                           registers->is_32_bit()});
      Detach(tid);
    }
  });
  return stack;
}

emul::Stack Unwinder::Peek(pid_t pid, pid_t tid) {
  const std::vector<std::string> words = WordsOfWait(tid);
  if (words.size() < 3) return {};
  return Unwind(pid, {tid,
                      ParseUnsigned(words.back()).value_or(0),
                      processor::kDwarfStackPointer,
                      {ParseUnsigned(words[words.size() - 2]).value_or(0)}});
}

emul::Stack Unwinder::Unwind(pid_t pid, Thread thread) {
  static constexpr Dwfl_Thread_Callbacks kCallbacks{
      .next_thread = [](Dwfl*, void*, void**) { return 0; },
      .get_thread =
          [](Dwfl*, pid_t, void* self, void** current) {
            *current = static_cast<Unwinder*>(self)->current_;
            return true;
          },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
            const Thread& current = *static_cast<Unwinder*>(self)->current_;
            const auto bytes =
                ForeignThread(current.tid).Read({address, current.is_32_bit ? 4U : 8U});
            if (bytes) *word = current.is_32_bit ? Load<uint32_t>(*bytes) : Load<uint64_t>(*bytes);
            return bytes.has_value();
          },
      .set_initial_registers =
          [](Dwfl_Thread* state, void* data) {
            const Thread& current = *static_cast<Thread*>(data);
            dwfl_thread_state_register_pc(state, current.instruction);
            return dwfl_thread_state_registers(state, current.first_register,
                                               current.registers.size(), current.registers.data());
          }};
  if (processes_.size() > kMaxProcessesKept) processes_.clear();
  UniqueDwfl& session = processes_[pid];
  if (!session) session = BeginDwfl();
  // Each time, since it may have loaded libraries. Those that it still has keep their tables.
  dwfl_report_begin(session.get());
  dwfl_linux_proc_report(session.get(), thread.tid);
  dwfl_report_end(session.get(), nullptr, nullptr);
  if (dwfl_pid(session.get()) < 0) {
    dwfl_attach_state(session.get(), nullptr, pid, &kCallbacks, this);
  }
  emul::Stack stack;
  current_ = &thread;
  dwfl_getthread_frames(session.get(), thread.tid, AddFrame, &stack);
  current_ = nullptr;
  return stack;
}

bool WaitsInOwnFault(pid_t tid) {
  const std::vector<std::string> words = WordsOfWait(tid);
  return !words.empty() && words.front() == "-1";
}

}  // namespace trinity::launcher
