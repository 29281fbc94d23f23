// Small networks, compiled and timed as the device would time them.
#pragma once

#include "compiler/compiler.h"
#include "emul/sim/timing/timing.h"
#include "model/tvn.h"
#include "tests/compiler/tflite_builder.h"
#include "tests/support/catch.h"

namespace trinity::test {

inline profile::Profile ProfileOfTvn(ByteView file, const sim::Machine& machine) {
  const model::Tvn tvn = Must(model::ParseTvn(file));
  return sim::EstimateProfile(Must(model::DecodeProgram(tvn.program)), file, tvn.extended, machine);
}

inline profile::Profile ProfileOfTflite(ByteView tflite, const model::CompileOptions& options = {},
                                        const sim::Machine& machine = sim::BuiltInMachine(8)) {
  return ProfileOfTvn(Must(model::Compile(tflite, options)).tvn, machine);
}

// Layers are named after their operators and their places, such as CONV_2D_0.
class Network {
 public:
  struct Picture {
    int32_t tensor;
    int32_t channels;
  };

  Picture Input(int32_t side, int32_t channels) {
    return {file_.Input({{1, side, side, channels}}), channels};
  }

  Picture Conv(Picture in, int32_t channels, int32_t window = 1, int32_t stride = 1) {
    const int32_t weights = Weights({channels, window, window, in.channels});
    return {file_.Apply({"CONV_2D", {in.tensor, weights}, {}, 1, {0, stride, stride}}), channels};
  }

  Picture Depthwise(Picture in) {
    const int32_t weights = Weights({1, 3, 3, in.channels});
    return {file_.Apply({"DEPTHWISE_CONV_2D", {in.tensor, weights}, {}, 2, {0, 1, 1, 1}}),
            in.channels};
  }

  Picture Add(Picture a, Picture b) {
    return {file_.Apply({"ADD", {a.tensor, b.tensor}}), a.channels};
  }

  Picture Concatenate(Picture a, Picture b, int32_t axis = 3) {
    return {file_.Apply({"CONCATENATION", {a.tensor, b.tensor}, {}, 10, {axis}}),
            a.channels + (axis == 3 ? b.channels : 0)};
  }

  Picture Channels(Picture in, int32_t first, int32_t count) {
    return {file_.Apply({"SLICE",
                         {in.tensor, file_.Integers({0, 0, 0, first}),
                          file_.Integers({-1, -1, -1, count})}}),
            count};
  }

  Picture Resize(Picture in, int32_t side, const std::string& kind = "RESIZE_BILINEAR",
                 TfliteBuilder::Type type = TfliteBuilder::kInt8) {
    return {file_.Apply({kind, {in.tensor, file_.Integers({side, side})}}, type), in.channels};
  }

  TfliteBuilder& file() { return file_; }

  profile::Profile Time(std::initializer_list<Picture> outputs) {
    file_.outputs.clear();
    for (const Picture& output : outputs) file_.outputs.push_back(output.tensor);
    return ProfileOfTflite(file_.Encode());
  }

 private:
  int32_t Weights(const std::vector<int32_t>& shape) {
    size_t count = 1;
    for (const int32_t size : shape) count *= size;
    return file_.Add({shape, TfliteBuilder::kInt8, "", Bytes(count)});
  }

  TfliteBuilder file_;
};

}  // namespace trinity::test
