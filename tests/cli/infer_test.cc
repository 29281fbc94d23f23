// `triv2 infer` and `triv2 inspect`, as a user runs them.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "model/tvn.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using Arguments = std::vector<std::string>;
using nlohmann::json;

std::string Shapes(const std::string& name) { return SourcePath("examples/shapes/" + name); }

std::string Succeed(const Arguments& arguments) {
  const Outcome outcome = Triv2(arguments);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

json InferJson(const TempDir& dir, Arguments arguments) {
  arguments.insert(arguments.begin(), {"infer", "--json", "--output-dir", dir / "new/folder"});
  return json::parse(Succeed(arguments));
}

TEST_CASE("infer names the shape in a picture, and shows a profile") {
  const TempDir dir;
  const std::string out =
      Succeed({"infer", Shapes("model.tflite"), Shapes("samples/ring.png"), "--labels",
               Shapes("labels.txt"), "--top", "1", "--output-dir", dir.path()});
  CHECK_THAT(out, Mentions("  ring\n") && !Mentions("  star\n"));
  CHECK_THAT(out, Mentions(" cycles") && Mentions("not checked against silicon"));
  CHECK(FileBytes(dir / "output0.bin") == FileBytes(Shapes("cases/ring/output0.bin")));
}

TEST_CASE("infer gives a layer the cycles that profile gives it") {
  const TempDir dir;
  const json rows =
      json::parse(Succeed({"profile", Shapes("model.tflite"), "--json"}))["profiles"][0]["rows"];
  const Arguments files{Shapes("model.tflite"), Shapes("samples/ring.png")};
  const json layers = InferJson(dir, files)["profile"]["layers"];
  REQUIRE(layers.size() == rows.size());
  for (size_t i = 0; i < rows.size(); ++i) CHECK(layers[i]["cycles"] == rows[i]["cycles"]);
  CHECK_THAT(Succeed({"infer", files[0], files[1], "--output-dir", dir.path()}),
             Mentions(" " + rows[0]["cycles"].dump() + "  "));
}

TEST_CASE("infer gives dense outputs from a model in the hardware's layout, on a chosen device") {
  const TempDir dir;
  Succeed({"compile", Shapes("model.tflite"), "-o", dir / "m.tvn", "--layout", "triv2"});
  const json report = InferJson(dir, {dir / "m.tvn", Shapes("cases/noise/input0.bin"), "--repeat",
                                      "40", "--set", "device.count=2", "-d", "1"});
  CHECK(FileBytes(report["outputs"][0]["file"]) == FileBytes(Shapes("cases/noise/output0.bin")));
  CHECK(report["req_id"] == 40);
  CHECK(report["median_ms"] > 0);
  CHECK(report["profile"]["total_cycles"] > 0);
}

TEST_CASE("infer sees an orange in orange.png") {
  const auto folder = TestDataPath("models/mobilenet_v2_224/");
  if (!folder) return;
  const TempDir dir;
  const json best = InferJson(dir, {*folder + "/model.tflite", *folder + "/orange.png", "--labels",
                                    *folder + "/labels.txt"})["outputs"][0]["top"][0];
  CHECK(best["index"] == 951);
  CHECK(best["label"] == "orange");
}

TEST_CASE("infer dumps each layer with the digest that TFLite's reference kernels give") {
  const auto folder = TestDataPath("models/mlperf_resnet8");
  if (!folder) return;
  const TempDir dir;
  const json report = InferJson(dir, {*folder + "/model.tflite", *folder + "/case0/input0.bin",
                                      "--dump-layers", dir / "all"});
  CHECK(report["outputs"].size() == 1);
  CHECK(report["profile"].is_null());
  CHECK(AsText(FileBytes(dir / "all/tensors.sha256")) ==
        AsText(FileBytes(*folder + "/case0/tensors.sha256")));
  const json index = json::parse(AsText(FileBytes(dir / "all/tensors.json")));
  CHECK(FileBytes(dir / "all/" + index["tensors"].back()["file"].get<std::string>()) ==
        FileBytes(*folder + "/case0/output0.bin"));
}

TEST_CASE("A label cannot steer the terminal, or break the JSON") {
  const TempDir dir;
  const Arguments files{Shapes("model.tflite"), Shapes("samples/circle.png"), "--labels",
                        dir.Write("labels.txt", "\x1b[2Jcaf\xE9\nb\nc\nd\ne\nf\n")};
  CHECK(InferJson(dir, files)["outputs"][0]["top"][0]["label"] == "\x1b[2Jcaf\uFFFD");
  CHECK_THAT(Succeed({"infer", "--output-dir", dir.path(), files[0], files[1], files[2], files[3]}),
             Mentions("\\x1b[2J") && !Mentions("\x1b"));
}

TEST_CASE("Numbered labels name the right class in any order") {
  const TempDir dir;
  const Arguments files{Shapes("model.tflite"), Shapes("samples/star.png"), "--labels",
                        dir.Write("labels.txt", "4: star\n0: circle\n5: triangle\n")};
  CHECK(InferJson(dir, files)["outputs"][0]["top"][0]["label"] == "star");
}

TEST_CASE("The pixel range and the labels of a model's metadata also reach its .tvn file") {
  const TempDir dir;
  std::string model = SourcePath("tests/toolkit/fixtures/described.tflite");
  if (const std::string io = GENERATE("", "source", "qasymm8"); !io.empty()) {
    Succeed({"compile", std::exchange(model, dir / "m.tvn"), "-o", dir / "m.tvn", "--io", io});
  }
  const json report = InferJson(dir, {model, Shapes("samples/star.png")});
  CHECK(report["inputs"][0]["pixel_range"] == json{{-1, 1}, {0, 1}, {-2, 0}});
  CHECK(report["inputs"][0]["pixel_range_from"] == "metadata");
  CHECK(report["outputs"][0]["top"][0]["label"] == "green");
  CHECK(report["outputs"][0]["top"][2]["label"] == "blue");
  const Arguments given{"infer",         model,       Shapes("samples/star.png"),
                        "--pixel-range", "-1,-1,0,0", "--pixel-range",
                        "1,1",           "--top",     "1",
                        "--output-dir",  dir.path()};
  CHECK_THAT(Succeed(given),
             Mentions("Pixels: -1 to -1, 0 to 0, 1 to 1, as given\n") && Mentions("  blue\n"));
}

TEST_CASE("A float input gets the range of its first QUANTIZE, or asks for one") {
  const auto folder = TestDataPath("faults/inputs");
  if (!folder) return;
  const TempDir dir;
  const json report =
      InferJson(dir, {*folder + "/float_input_0_255.tflite", *folder + "/class2.png"});
  CHECK(report["outputs"][0]["top"][0]["index"] == 2);
  const Arguments open{*folder + "/identity_float32.tflite", *folder + "/depth16.png"};
  const Outcome outcome = Triv2({"infer", open[0], open[1], "--output-dir", dir.path()});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("--pixel-range"));
  Succeed({"profile", open[0], open[1]});
}

TEST_CASE("An open size comes from the input file") {
  const auto model = TestDataPath("zoo/anysize_resize_x2/model.tflite");
  if (!model) return;
  const TempDir dir;
  const json shape = InferJson(dir, {*model, Shapes("samples/star.png")})["outputs"][0]["shape"];
  CHECK(shape[1] == 96);
  CHECK(shape[2] == 96);
}

TEST_CASE("infer replaces its own outputs, and loses no other") {
  const TempDir dir;
  const auto infer = [&](const std::string& name, Arguments more = {}) {
    more.insert(more.begin(), {"env", "-C", dir.path(), BuildPath("bin/triv2"), "infer",
                               Shapes("model.tflite"), Shapes("cases/" + name + "/input0.bin")});
    return Run(more);
  };
  const Bytes star = FileBytes(Shapes("cases/star/output0.bin"));
  const Bytes ring = FileBytes(Shapes("cases/ring/output0.bin"));
  SECTION("its own") {
    CHECK(infer("ring").status == 0);
    CHECK(infer("star").status == 0);
    CHECK(FileBytes(dir / "output0.bin") == star);
  }
  SECTION("an expected one, also after a run that gave the same") {
    dir.Write("output0.bin", AsText(ring));
    CHECK(infer("ring").status == 0);
    CHECK_THAT(infer("star").err,
               Mentions("would overwrite output0.bin") && Mentions("--output-dir"));
    dir.Write("input0.bin", "");
    CHECK(infer("star", {"--output-dir", "."}).status == 1);
    CHECK(FileBytes(dir / "output0.bin") == ring);
    dir.Write("tensors.sha256", "expected");
    CHECK_THAT(infer("ring", {"--dump-layers", "."}).err, Mentions("tensors.sha256"));
    CHECK(std::distance(std::filesystem::directory_iterator(dir.path()), {}) == 3);
  }
  SECTION("another's in a folder that was chosen") {
    dir.Write("output0.bin", AsText(ring));
    CHECK(infer("star", {"--output-dir", "."}).status == 0);
    CHECK(FileBytes(dir / "output0.bin") == star);
    CHECK(FileBytes(dir / "output0.bin.~1~") == ring);
  }
}

TEST_CASE("A run that is stopped is an error, and leaves no output") {
  const TempDir dir;
  const Outcome outcome = Triv2({"run", "--fault", "RUN_INPUT:hang", "--", "sh", "-c",
                                 R"("$0" infer "$1" "$2" --output-dir "$3" & tool=$!
                while kill -0 $tool 2>/dev/null; do "$0" control stop; sleep 0.02; done
                wait $tool)",
                                 BuildPath("bin/triv2"), Shapes("model.tflite"),
                                 Shapes("samples/star.png"), dir.path()});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("was stopped"));
  CHECK(std::filesystem::is_empty(dir.path()));
}

TEST_CASE("infer's mistakes name the way forward") {
  const std::string model = Shapes("model.tflite");
  const std::string input = Shapes("samples/star.png");
  const auto [arguments, advice] = GENERATE_REF(table<Arguments, std::string>({
      {{model}, "takes 1 input file(s), not 0"},
      {{model, Shapes("labels.txt")}, "which takes 6912"},
      {{input, input}, "not a .tvn model, but a PNG picture"},
      {{model, "/nonexistent.png"}, "cannot open /nonexistent.png"},
      {{model, input, "--repeat", "0"}, "--repeat must be from 1"},
      {{model, input, "--pixel-range", "0-1"}, "such as -1,1"},
      {{model, input, "--labels", SourcePath("CMakeLists.txt")}, "the model has 6 classes"},
      {{model, input, "--output-dir", model + "/x"}, "cannot create the folder"},
  }));
  Arguments command{"infer"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Outcome outcome = Triv2(command);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions(advice));
}

TEST_CASE("infer passes on the compiler's refusal, line by line") {
  const auto path = TestDataPath("models/refuse/custom_op_posenet/model.tflite");
  if (!path) return;
  const Outcome outcome = Triv2({"infer", *path, Shapes("samples/star.png")});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("PosenetDecoderOp") && !Mentions("\\x0a"));
}

TEST_CASE("inspect lists tensors, segments and instructions") {
  const auto path = TestDataPath("models/mlperf_kws/model.tflite");
  if (!path) return;
  const json model = json::parse(Succeed({"inspect", "--json", *path}));
  CHECK(model["inputs"][0]["shape"] == json{1, 49, 10, 1});
  CHECK(model["inputs"][0]["name"] == "input_1");
  CHECK(model["outputs"][0]["name"] == "Identity");
  CHECK(model["outputs"][0]["bytes"] == 12);
  CHECK(model["segments"][model["outputs"][0]["segment"].get<size_t>()]["contents"] == "output 0");
  CHECK(model["instructions"][0]["output_shape"] == json{1, 25, 5, 64});
  CHECK(model["macs"] == 2'656'768);
  CHECK_THAT(Succeed({"inspect", *path}), Mentions("1x49x10x1") && Mentions("weights") &&
                                              Mentions("CONV_I8") && Mentions("/Relu") &&
                                              Mentions("490  input_1\n"));
}

TEST_CASE("inspect shows the header of another compiler's model, and infer says why it fails") {
  const TempDir dir;
  Succeed({"compile", Shapes("model.tflite"), "-o", dir / "own.tvn"});
  const Bytes own = FileBytes(dir / "own.tvn");
  model::Tvn tvn = Must(model::ParseTvn(own));
  tvn.program = TextBytes("instructions in an encoding that is not public");
  const std::string path = dir.Write("foreign.tvn", AsText(model::EncodeTvn(tvn)));

  CHECK_THAT(Succeed({"inspect", path}), Mentions("1x48x48x3") && Mentions("another compiler"));
  const Outcome outcome =
      Triv2({"infer", path, Shapes("samples/star.png"), "--output-dir", dir.path()});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("mRPsim"));
}

}  // namespace
}  // namespace trinity::test
