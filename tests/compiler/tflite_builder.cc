#include "tests/compiler/tflite_builder.h"

#include <schema_generated.h>

#include <algorithm>

namespace trinity::test {
namespace {

using Link = flatbuffers::Offset<void>;

// A table with 32-bit numbers and links, each under its id. A narrower field reads the low bytes.
Link WriteTable(flatbuffers::FlatBufferBuilder& file,
                const std::vector<std::pair<int, int32_t>>& numbers,
                const std::vector<std::pair<int, Link>>& links = {}) {
  const flatbuffers::uoffset_t start = file.StartTable();
  for (const auto& [id, number] : numbers) file.AddElement<int32_t>(4 + 2 * id, number, 0);
  for (const auto& [id, link] : links) file.AddOffset(4 + 2 * id, link);
  return {file.EndTable(start)};
}

template <class T>
Link WriteList(flatbuffers::FlatBufferBuilder& file, const std::vector<T>& items) {
  return file.CreateVector(items).Union();
}

int32_t CodeOf(const std::string& name) {
  using model::schema::Builtin;
  const auto& codes = model::schema::EnumValuesBuiltin();
  const Builtin* found = std::ranges::find(codes, name, model::schema::EnumNameBuiltin);
  return static_cast<int32_t>(found != std::end(codes) ? *found : Builtin::CUSTOM);
}

}  // namespace

int32_t TfliteBuilder::Add(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<int32_t>(tensors.size() - 1);
}

int32_t TfliteBuilder::Input(Tensor tensor) { return inputs.emplace_back(Add(std::move(tensor))); }

int32_t TfliteBuilder::Integers(const std::vector<int32_t>& list) {
  const ByteView bytes = std::as_bytes(std::span(list));
  return Add({{static_cast<int32_t>(list.size())}, kInt32, "", {bytes.begin(), bytes.end()}});
}

int32_t TfliteBuilder::Apply(Operator op, Type type, const std::string& name) {
  op.outputs = {Add({{}, type, name})};
  return operators.emplace_back(std::move(op)).outputs[0];
}

Bytes TfliteBuilder::Encode() const {
  flatbuffers::FlatBufferBuilder file;
  const Link unit_scale = WriteTable(file, {}, {{2, WriteList<float>(file, {1})}});
  std::vector<Link> buffers{WriteTable(file, {})};
  std::vector<Link> tensor_tables;
  for (const Tensor& tensor : tensors) {
    const auto* data = reinterpret_cast<const uint8_t*>(tensor.data.data());
    const auto buffer = static_cast<int32_t>(tensor.data.empty() ? 0 : buffers.size());
    if (buffer != 0) {
      buffers.push_back(
          WriteTable(file, {}, {{0, file.CreateVector(data, tensor.data.size()).Union()}}));
    }
    Link quantization = tensor.type == kInt8 ? unit_scale : Link();
    if (!tensor.scales.empty()) {
      quantization = WriteTable(
          file, {},
          {{2, WriteList(file, tensor.scales)}, {3, WriteList(file, tensor.zero_points)}});
    }
    tensor_tables.push_back(WriteTable(file,
                                       {{1, tensor.type}, {2, buffer}, {10, tensor.compression}},
                                       {{0, WriteList(file, tensor.shape)},
                                        {3, file.CreateString(tensor.name).Union()},
                                        {4, quantization}}));
  }
  std::vector<Link> codes;
  std::vector<Link> operator_tables;
  for (const Operator& op : operators) {
    std::vector<std::pair<int, int32_t>> options;
    options.reserve(op.options.size());
    for (const int32_t value : op.options) options.emplace_back(options.size(), value);
    operator_tables.push_back(
        WriteTable(file, {{0, static_cast<int32_t>(codes.size())}, {3, op.options_tag}},
                   {{1, WriteList(file, op.inputs)},
                    {2, WriteList(file, op.outputs)},
                    {4, WriteTable(file, options)}}));
    // Old Circle files have only the short code where that is enough.
    const int32_t code = CodeOf(op.name);
    const int32_t short_code = is_circle ? std::min(code, 127) : 0;
    codes.push_back(WriteTable(file, {{0, short_code}, {3, short_code == code ? 0 : code}},
                               {{1, file.CreateString(op.name).Union()}}));
  }
  const Link graph = WriteTable(file, {},
                                {{0, WriteList(file, tensor_tables)},
                                 {1, WriteList(file, inputs)},
                                 {2, WriteList(file, outputs)},
                                 {3, WriteList(file, operator_tables)}});
  file.Finish(WriteTable(file, {{0, is_circle ? 0 : 3}},
                         {{1, WriteList(file, codes)},
                          {2, WriteList<Link>(file, {graph})},
                          {4, WriteList(file, buffers)}}),
              is_circle ? "CIR0" : "TFL3");
  const auto* start = reinterpret_cast<const std::byte*>(file.GetBufferPointer());
  return {start, start + file.GetSize()};
}

}  // namespace trinity::test
