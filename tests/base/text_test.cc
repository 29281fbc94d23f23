#include "base/text.h"

#include "tests/support/catch.h"

namespace trinity::test {
namespace {

TEST_CASE("text in any script is printed as it is") {
  const std::string text = "caf\u00e9 \u05e9\u05dc\u05d5\u05dd \uc624\ub80c\uc9c0 \U0001f34a";
  CHECK(Printable(text) == text);
}

TEST_CASE("controls, stray bytes and changes of direction are escaped") {
  const auto [text, printed] = GENERATE(table<std::string, std::string>({
      {"a\n\x1b[2J\x7f\xc2\x9b", R"(a\x0a\x1b[2J\x7f\x9b)"},
      {"caf\xe9 \x9b", R"(caf\xe9 \x9b)"},
      {"cut \xe2\x82", R"(cut \xe2\x82)"},
      {"overlong \xc0\x8a", R"(overlong \xc0\x8a)"},
      {"surrogate \xed\xa0\x80", R"(surrogate \xed\xa0\x80)"},
      {"too high \xf4\x90\x80\x80", R"(too high \xf4\x90\x80\x80)"},
      {"\xe2\x80\xaegnp\xe2\x80\xac", "\\u202egnp\\u202c"},
      {"\xe2\x81\xa7x\xe2\x81\xa9\xe2\x80\x8f\xe2\x80\xa8", "\\u2067x\\u2069\\u200f\\u2028"},
  }));
  CHECK(Printable(text) == printed);
  CHECK(Printable(printed) == printed);
}

}  // namespace
}  // namespace trinity::test
