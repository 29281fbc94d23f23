// What `triv2 infer` prints.
#pragma once

#include <optional>

#include "host/profiles.h"
#include "model/tvn.h"
#include "toolkit/pixel_range.h"

namespace trinity::cli {

struct InputReport {
  std::string file;
  std::optional<toolkit::PixelScale> pixels;  // if it is a picture
};

// None, or a name for each score of an output, or for each number of a class that it can hold.
struct Labels {
  std::vector<std::string> names;
  bool name_values = false;
};

struct OutputReport {
  struct Score {
    size_t index;
    double value;  // the real one
    std::optional<std::string> label;
  };

  model::TensorInfo tensor;
  std::string file;
  double min = 0;
  double max = 0;
  std::vector<Score> top;  // empty unless the output is a list of scores
};

struct InferReport {
  std::string model;
  std::string device;
  uint32_t repeat = 1;
  double median_ms = 0;
  std::vector<InputReport> inputs;
  std::vector<OutputReport> outputs;
  int req_id = 0;
  std::optional<host::RunProfile> profile;
  bool dumps_layers = false;  // then there is no profile
};

// Whether the tensor has one axis, as the output of a classifier does.
bool IsListOfScores(const model::TensorInfo& tensor);

// `reals` holds the output as doubles.
OutputReport SummarizeOutput(const model::TensorInfo& tensor, ByteView reals, size_t top,
                             const Labels& labels);

void PrintAsText(const InferReport& report);
void PrintAsJson(const InferReport& report);

}  // namespace trinity::cli
