// The library as it is installed. This leaves the example programs in TRINITY_CLIENTS_DIR, where
// installed_clients_test.cc runs them.
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

// Runs a script in the clients' folder. The installation is not where it was configured to be.
std::string Shell(const std::string& script) {
  const std::string root = TRINITY_CLIENTS_DIR "/root";
  const Outcome outcome =
      Run({"env", "-C", TRINITY_CLIENTS_DIR, "build=" + BuildPath(""), "source=" + SourcePath(""),
           "prefix=" + root + TRINITY_PREFIX, "libdir=" + root + TRINITY_LIBDIR,
           "PKG_CONFIG_PATH=" + root + TRINITY_LIBDIR + "/pkgconfig",
           std::string("CC=") + TRINITY_C_COMPILER, std::string("CXX=") + TRINITY_CXX_COMPILER,
           std::string("flags=-Wall -Wextra -Wredundant-decls -Wpedantic -Werror ") +
               TRINITY_SANITIZER_FLAGS,
           "sh", "-ec", script});
  INFO(script << "\n" << outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

void InstallOnce() {
  [[maybe_unused]] static const std::string installed =
      Shell(R"(rm -rf root project; DESTDIR="$PWD/root" cmake --install "$build")");
}

TEST_CASE("A C11 and a C++17 program build without a warning, through pkg-config") {
  InstallOnce();
  Shell(R"sh(eval "set -- $(pkg-config --cflags --libs npu-engine)" '"-Wl,-rpath,$libdir"'
             "$CC" -std=c11 $flags "$source/examples/c/classify.c" "$@" -o classify
             "$CXX" -std=c++17 $flags "$source/examples/cmake/check_model.cc" "$@" \
               -o check_model)sh");
  CHECK(Shell("pkg-config --modversion 'npu-engine > 2.5.0'") == "2.6.0\n");
}

TEST_CASE("The library has a SONAME, and exports just the functions of its headers") {
  InstallOnce();
  CHECK_THAT(Shell(R"(readelf -d "$libdir/libnpu-engine.so")"), Mentions("[libnpu-engine.so.1]"));
  const std::string declared = Shell(R"(cd "$prefix/include/npu-engine"
      sed -nE 's/^[a-z][a-z0-9_ *]* ([a-zA-Z_]+)\(.*/\1/p' ./*.h | sort)");
  const std::string exported = Shell(R"(nm -D --defined-only "$libdir/libnpu-engine.so" |
      sed -nE 's/^[0-9a-f]+ [^A] ([^@]+).*/\1/p' | sort)");
  CHECK_THAT(declared, Mentions("getVersion\n"));
  CHECK(exported == declared);
}

TEST_CASE("A CMake project's tests run under the emulator, through the package's helper") {
  InstallOnce();
  CHECK_THAT(Shell(R"(CXXFLAGS="$flags -Wno-unused-command-line-argument" \
                        cmake -S "$source/examples/cmake" -B project -G Ninja \
                        -DCMAKE_PREFIX_PATH="$prefix"
                      cmake --build project
                      ctest --test-dir project -j2 --verbose)"),
             Mentions("1 of 1 devices") && Mentions("2 of 2 devices") &&
                 Mentions("--max-latency=1") && Mentions("the chip's load"));
}

TEST_CASE("ONE's imitation of a board opens, and none of this project's programs reach it") {
  const TempDir dir;
  const std::string model = dir / "shapes.tvn";
  REQUIRE(Triv2({"compile", SourcePath("examples/shapes/model.tflite"), "-o", model}).status == 0);
  const Outcome outcome = Run({BuildPath("tests/imitated_device"), model});
  CHECK(outcome.out == "open: 0\nrefused: 1, registrations: 0\n");
  CHECK_THAT(outcome.err, Mentions("is not the trinity-cuse emulator"));
}

}  // namespace
}  // namespace trinity::test
