// Each test follows an item of advice in the source model, compiles that, and compares the cycles.
#include <flatbuffers/flatbuffers.h>

#include <sstream>

#include "tests/emul/timing/network.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using profile::Advice;
using profile::Profile;

Advice AdviceAbout(const Profile& profile, const std::string& words) {
  std::string all;
  for (const Advice& item : profile.advice) {
    if (item.message.find(words) != std::string::npos) return item;
    all += item.message + "\n";
  }
  FAIL("no advice mentions \"" << words << "\":\n" << all);
  return {};
}

void CheckPromise(const Advice& item, const Profile& before, const Profile& after) {
  const auto promised = static_cast<double>(item.cycles_saved);
  CHECK(static_cast<double>(before.total_cycles - after.total_cycles) ==
        Approx(promised).margin(promised / 10));
}

// A .tflite file, to be changed in place. Fields go by their ids in the schema.
class TfliteEditor {
 public:
  using Table = flatbuffers::Table;
  using Numbers = flatbuffers::Vector<int32_t>;

  explicit TfliteEditor(const std::string& path) : bytes_(FileBytes(path)) {}

  ByteView bytes() const { return bytes_; }
  Table& Tensor(int32_t index) { return Item(Graph(), 0, index); }
  // Negative numbers count from the end.
  Table& Operator(int32_t index) { return Item(Graph(), 3, index); }
  Numbers& InputsOf(int32_t op) { return Field<Numbers>(Operator(op), 1); }

  template <class T>
  static T& Field(Table& table, int id) {
    return *table.GetPointer<T*>(Offset(id));
  }
  static int32_t Number(const Table& table, int id) {
    return table.GetField<int32_t>(Offset(id), 0);
  }
  static void Set(Table& table, int id, int32_t number) {
    REQUIRE(table.SetField(Offset(id), number));
  }

  void Reshape(int32_t tensor, std::initializer_list<int32_t> shape) {
    for (uint32_t axis = 0; const int32_t size : shape) {
      Field<Numbers>(Tensor(tensor), 0).Mutate(axis++, size);
    }
  }

 private:
  static flatbuffers::voffset_t Offset(int id) { return 4 + 2 * id; }

  static Table& Item(Table& table, int id, int32_t index) {
    auto& list = Field<flatbuffers::Vector<flatbuffers::Offset<Table>>>(table, id);
    return *list.GetMutableObject(index < 0 ? list.size() + index : index);
  }

  Table& Graph() { return Item(*flatbuffers::GetMutableRoot<Table>(bytes_.data()), 2, 0); }

  Bytes bytes_;
};

TEST_CASE("taking the arg-max of DeepLab before its upsampling saves what was promised") {
  const auto path = TestDataPath("models/deeplabv3_dm05/model.tflite");
  if (!path) return;
  TfliteEditor file(*path);
  const Profile before = ProfileOfTflite(file.bytes());
  const Advice item = AdviceAbout(before, "Take the arg-max first, at 33x33");
  CHECK(item == before.advice.front());
  CHECK(before.layers[before.instructions[item.instructions.back()].layer] == "ArgMax");

  file.InputsOf(-1).Mutate(0, file.InputsOf(-2).Get(0));
  CheckPromise(item, before, ProfileOfTflite(file.bytes()));
}

TEST_CASE("space-to-depth in front of MobileNet V2 saves what was promised") {
  const auto path = TestDataPath("models/mobilenet_v2_224/model.tflite");
  if (!path) return;
  TfliteEditor file(*path);
  const Profile before = ProfileOfTflite(file.bytes());
  const Advice item = AdviceAbout(before, "input is 1x112x112x12, and give the layer a 2x2 window");
  CHECK(item.instructions == std::vector<uint32_t>{0});

  // Cycles do not depend on the weights' values, and the fourth layer has just as many.
  const int32_t weights = file.InputsOf(0).Get(1);
  file.Reshape(file.InputsOf(0).Get(0), {1, 112, 112, 12});
  file.Reshape(weights, {32, 2, 2, 12});
  TfliteEditor::Set(file.Tensor(weights), 2,
                    TfliteEditor::Number(file.Tensor(file.InputsOf(3).Get(1)), 2));
  for (const int stride : {1, 2}) {
    TfliteEditor::Set(TfliteEditor::Field<TfliteEditor::Table>(file.Operator(0), 4), stride, 1);
  }
  CheckPromise(item, before, ProfileOfTflite(file.bytes()));
}

TEST_CASE("leaving a detector's last layer to the application saves what was promised") {
  const auto path = TestDataPath("zoo/coral_ssd_head/model.tflite");
  if (!path) return;
  const Bytes file = FileBytes(*path);
  const Profile before = ProfileOfTflite(file);
  const Advice item = AdviceAbout(before, "no published opcode for DETECT");
  model::CompileOptions options;
  std::istringstream names(item.message.substr(item.message.rfind(' ') + 1));
  for (std::string name; std::getline(names, name, ',');) options.outputs.push_back(name);
  CheckPromise(item, before, ProfileOfTflite(file, options));
}

TEST_CASE("channels just past a multiple of the array are cut in all the layers that share them") {
  const auto block = [](int32_t channels) {
    Network net;
    const auto skip = net.Conv(net.Input(32, 64), channels, 3);
    const auto branch = net.Conv(net.Conv(net.Depthwise(skip), 128), channels);
    return net.Time({net.Conv(net.Add(skip, branch), 64)});
  };
  const Profile before = block(72);
  const Advice item = AdviceAbout(before, "with 64 channels here instead of 72");
  CHECK(item.instructions == std::vector<uint32_t>{0, 1, 3, 4});
  CHECK(before.total_cycles - block(64).total_cycles == static_cast<int64_t>(item.cycles_saved));
}

TEST_CASE("a first layer without a stride takes its windows as channels") {
  const auto stem = [](int32_t channels, int32_t window) {
    Network net;
    return net.Time({net.Conv(net.Conv(net.Input(64, channels), 64, window), 16)});
  };
  const Profile before = stem(3, 3);
  CheckPromise(AdviceAbout(before, "input is 1x64x64x27"), before, stem(27, 1));
}

TEST_CASE("a tensor that just misses the on-chip memory is made to fit") {
  const auto block = [](int32_t channels) {
    Network net;
    return net.Time({net.Conv(net.Conv(net.Input(128, 16), channels), 16)});
  };
  const Profile before = block(128);
  const Advice item = AdviceAbout(before, "just miss the 2.0 MiB");
  CHECK_THAT(item.message, Mentions("with 96 channels here instead of 128"));
  const Profile after = block(96);
  CheckPromise(item, before, after);
  CHECK(after.Sum().dram_write == 128 * 128 * 16);
}

TEST_CASE("an arg-max that later layers need is resized in the model") {
  const auto head = [](bool early) {
    Network net;
    TfliteBuilder& file = net.file();
    const auto arg_max = [&](Network::Picture scores, int32_t side) {
      const int32_t map =
          file.Apply({"ARG_MAX", {scores.tensor, file.Integers({3})}}, TfliteBuilder::kInt32);
      return Network::Picture{
          file.Apply({"RESHAPE", {map, file.Integers({1, side, side, 1})}}, TfliteBuilder::kInt32),
          1};
    };
    const auto scores = net.Conv(net.Input(16, 64), 32);
    const auto map = early ? net.Resize(arg_max(scores, 16), 128, "RESIZE_NEAREST_NEIGHBOR",
                                        TfliteBuilder::kInt32)
                           : arg_max(net.Resize(scores, 128), 128);
    const int32_t turned =
        file.Apply({"TRANSPOSE", {map.tensor, file.Integers({0, 2, 1, 3})}}, TfliteBuilder::kInt32);
    return net.Time({{turned, 1}});
  };
  const Profile before = head(false);
  CheckPromise(AdviceAbout(before, "to the nearest neighbour"), before, head(true));
}

TEST_CASE("a model that has nothing to gain gets no advice") {
  Network net;
  CHECK(net.Time({net.Conv(net.Conv(net.Input(32, 64), 128, 3), 64)}).advice.empty());
}

TEST_CASE("a long program gets a short list, with the largest saving first") {
  Network net;
  auto picture = net.Input(16, 3);
  for (int32_t i = 0; i < 400; ++i) picture = net.Conv(picture, 65 + i % 8);
  const Profile profile = net.Time({net.Conv(picture, 16)});
  CHECK(profile.advice.size() == 3);
  CHECK(std::ranges::is_sorted(profile.advice, std::greater(), &Advice::cycles_saved));
}

}  // namespace
}  // namespace trinity::test
