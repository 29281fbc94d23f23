// Models with inputs and the reference kernels' outputs, as fixtures/case_file.py stores them.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::test {

struct StoredValues {
  std::string type;  // such as int16
  std::vector<uint32_t> shape;
  Bytes bytes;
};

struct StoredCase {
  std::string name;
  Bytes tflite;
  uint32_t runs = 1;
  bool has_floats = false;
  std::vector<StoredValues> inputs;
  std::vector<StoredValues> outputs;  // after the last run
};

Result<std::vector<StoredCase>> ReadCases(const std::string& path);

template <class T>
std::vector<T> ElementsOf(ByteView bytes) {
  std::vector<T> elements(bytes.size() / sizeof(T));
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = Load<T>(bytes.subspan(i * sizeof(T)));
  return elements;
}

}  // namespace trinity::test
