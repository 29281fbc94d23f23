// What Samsung's ONE starts and loads, called in the way that ONE calls it.
#include <dlfcn.h>

#include <filesystem>

#include "model/tvn.h"
#include "tests/compiler/tflite_builder.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

std::string DriverPath(const std::string& name) {
  return BuildPath("share/one/backends/trinity/bin/" + name);
}

// A RELU of int8, with a batch of two.
std::string BatchedRelu(const char* name = "RELU") {
  TfliteBuilder built;
  built.outputs = {built.Apply({name, {built.Input({{2, 1, 1, 2}})}})};
  return std::string(AsText(built.Encode()));
}

// It calls C functions as onert does, by types that only have the same layout as theirs.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
int Generate(const std::string& input, const std::string& output) {
  // As much of a C++ object's table of virtual functions as onert uses.
  struct Functions {
    void* destructors[2];
    int (*generate)(void* self, const char* input, const char* output);
  };
  const std::string path = BuildPath("lib/libtvn-gen.so");
#ifdef TRINITY_SANITIZED
  void* library = dlopen(path.c_str(), RTLD_LAZY);  // a sanitizer's runtime cannot be loaded twice
#else
  void* library = dlmopen(LM_ID_NEWLM, path.c_str(), RTLD_LAZY);
#endif
  REQUIRE(library != nullptr);
  void* object = reinterpret_cast<void* (*)()>(dlsym(library, "create_codegen"))();
  const Functions* functions = *static_cast<const Functions**>(object);
  const int result = functions->generate(object, input.c_str(), output.c_str());
  reinterpret_cast<void (*)(void*)>(dlsym(library, "destroy_codegen"))(object);
  CHECK(dlclose(library) == 0);
  return result;
}

TEST_CASE("ONE's drivers compile, run and profile a model") {
  const TempDir dir;
  const std::string source = dir.Write("m.tflite", BatchedRelu());
  const std::string tvn = dir / "m.tvn";
  REQUIRE(Run({DriverPath("trinity-compile"), "--target", "trinity", "-o", tvn, source}).status ==
          0);
  const npubin_meta meta = Must(model::ParseHeader(FileBytes(tvn)));
  for (const model::Side side : {model::Side::kInput, model::Side::kOutput}) {
    const model::TensorInfo edge = model::TensorsOf(meta, side).at(0);
    CHECK(edge.type == DATA_TYPE_QASYMM8);
    CHECK(edge.dims == std::array<uint32_t, 4>{1, 2, 1, 2});
  }
  CHECK_THAT(Run({DriverPath("trinity-profile"), "--target", "trinity", tvn}).out,
             Mentions("cycles"));

  const auto infer = [&](const std::string& input, const std::string& output_prefix) {
    dir.Write("in.0.tv2b", input);
    return Run({DriverPath("trinity-infer"), "--loadable", tvn, "--input-spec",
                "tv2b:" + dir / "in", "--dump-output-as-tv2b", dir / output_prefix});
  };
  REQUIRE(infer("\x10\x90\x7f\xff", "out").status == 0);
  CHECK(AsText(FileBytes(dir / "out.0.tv2b")) == "\x80\x90\x80\xff");
  CHECK_THAT(infer("abc", "out").err, Mentions("has 3 bytes, but input 0 takes 4"));
  CHECK_THAT(infer("abcd", "in").err, Mentions("would overwrite the input"));
}

TEST_CASE("ONE's code generator leaves a new file or none") {
  const TempDir dir;
  const std::string source = dir.Write("m.tflite", BatchedRelu());
  const std::string tvn = dir.Write("m.tvn", "stale");
  SECTION("more often than a process has link namespaces") {
    for (int i = 0; i < 17; ++i) REQUIRE(Generate(source, tvn) == 0);
    Must(model::ParseTvn(FileBytes(tvn)));
  }
  SECTION("without a path for the result") {
    CHECK(Generate(tvn, tvn) == 0);
    Must(model::ParseTvn(FileBytes(tvn)));
    dir.Write("m.circle", "another candidate");
    CHECK(Generate(tvn, tvn) != 0);
    CHECK_FALSE(std::filesystem::exists(tvn));
  }
  SECTION("for a model that is refused") {
    CHECK(Generate(dir.Write("other.tflite", BatchedRelu("Unheard")), tvn) != 0);
    CHECK_FALSE(std::filesystem::exists(tvn));
  }
  SECTION("for the last model of a package") {
    std::filesystem::create_directory(dir / "metadata");
    dir.Write("metadata/MANIFEST", R"({"models": ["first.tflite", "m.tflite"]})");
    CHECK(Generate(source, tvn) != 0);
    CHECK_FALSE(std::filesystem::exists(tvn));
  }
  SECTION("but never removes the model itself") {
    CHECK(Generate(source, source) != 0);
    CHECK(AsText(FileBytes(source)) == BatchedRelu());
  }
}

}  // namespace
}  // namespace trinity::test
