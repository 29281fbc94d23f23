// An application's side of libnpu-engine. The tests run under `triv2 run`, with a device of 2 TOPS
// and one of 8.
#pragma once

#include <libnpuhost.h>

#include <string>

#include "base/unique_fd.h"
#include "compiler/compiler.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {

// The example network, which takes 1x48x48x3 of int8 and gives six scores.
Bytes ShapesTvn(const model::CompileOptions& options = {});
Bytes ShapesInput(const std::string& name = "star");
Bytes ShapesOutput(const std::string& name = "star");

// The same real numbers in the other of int8 and uint8.
Bytes MovedBy128(Bytes bytes);

generic_buffer Mapped(MutableByteView bytes);
generic_buffers Only(const generic_buffer& buffer);
Bytes Contents(const generic_buffer& buffer);

// Copies and frees an output that the library allocated.
Bytes Take(const generic_buffer& buffer);

// A handle with one model.
struct Npu {
  explicit Npu(Bytes tvn = ShapesTvn(), uint32_t device = 0);
  Npu(const Npu&) = delete;
  Npu& operator=(const Npu&) = delete;
  ~Npu() { putNPUdevice(dev); }

  // Runs the model, and returns its one output. Sets `req_id`.
  Bytes Run(Bytes input);

  // Creates a request for the model and these buffers.
  int Request(input_buffers inputs, output_buffers* outputs) const;

  // A device buffer that holds `contents`, until the handle is released.
  generic_buffer OnDevice(ByteView contents) const;

  npudev_h dev = nullptr;
  uint32_t model_id = 0;
  int req_id = 0;
};

// Sends a control of <misc/trinity_emul.h> to device 0.
void ControlDevice(uint32_t control);

// Whether that many requests come to be on the handle's device.
bool ComesToHaveRequests(npudev_h dev, uint32_t count);

// Catches what the library logs while it exists.
class CapturedLog {
 public:
  CapturedLog();
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog();

  std::string Text() const;

 private:
  UniqueFd original_;
  UniqueFd capture_;
};

}  // namespace trinity::test

// The call must return the negative of `code`, and log a line that mentions `cause`.
#define CHECK_REFUSED(call, code, cause)                           \
  do {                                                             \
    const ::trinity::test::CapturedLog captured;                   \
    CHECK((call) == -(code));                                      \
    CHECK_THAT(captured.Text(), ::trinity::test::Mentions(cause)); \
  } while (false)
