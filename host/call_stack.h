// Where in the application a call to the library comes from. The library only collects addresses;
// `triv2 run` turns them into functions and lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace trinity::host {

// The C function that this thread is in, and the address to which it returns.
struct Entry {
  const char* name = "libnpu-engine";
  const void* return_address = nullptr;
};
inline thread_local Entry current_entry;

// A callback may call the library again, so entries nest.
class EntryScope {
 public:
  explicit EntryScope(Entry entry) : outer_(std::exchange(current_entry, entry)) {}
  EntryScope(const EntryScope&) = delete;
  EntryScope& operator=(const EntryScope&) = delete;
  ~EntryScope() { current_entry = outer_; }

 private:
  Entry outer_;
};

struct CallSite {
  const char* name = "";
  std::vector<uintptr_t> stack;  // an address inside each instruction, innermost first
};

// Has only the application's frames, and none outside a C function.
CallSite CurrentCall();

struct CodePlace {
  std::string module;  // its path
  uint64_t offset;     // as that ELF file counts addresses
};

std::optional<CodePlace> FindCode(uintptr_t address);

}  // namespace trinity::host
