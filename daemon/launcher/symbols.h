// Turns places in programs and libraries into functions, files and lines, with libdw.
#pragma once

#include <map>
#include <memory>

#include "emul/finding.h"

struct Dwfl;

namespace trinity::launcher {

struct EndDwfl {
  void operator()(Dwfl* session) const;
};
using UniqueDwfl = std::unique_ptr<Dwfl, EndDwfl>;

// A session that reads only the modules themselves. It asks no debuginfod server, which could keep
// the devices waiting.
UniqueDwfl BeginDwfl();

class Symbols {
 public:
  // An inlined function gets a frame of its own. Frames of the C library or a sanitizer at the
  // inner end, such as ioctl and memcpy, are left out.
  emul::Stack Describe(const emul::Stack& stack);

 private:
  void AddFrames(emul::Frame frame, emul::Stack& stack);

  std::map<std::string, UniqueDwfl> modules_;
};

}  // namespace trinity::launcher
