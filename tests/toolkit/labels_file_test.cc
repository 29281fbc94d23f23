#include "toolkit/labels_file.h"

#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using namespace std::string_literals;
using Names = std::vector<std::string>;

Result<toolkit::ClassNames> Labels(const std::string& contents, size_t count) {
  const TempDir dir;
  return TRY(toolkit::LabelsFile::Read(dir.Write("labels.txt", contents))).Names(count);
}

TEST_CASE("Labels read the same however the file was saved or numbered") {
  const std::string contents = GENERATE(
      "cat\ntabby cat\n", "cat\ntabby cat", "\uFEFFcat\r\ntabby cat\r\n", "cat\rtabby cat\r",
      "\n cat \n\ntabby cat\t\n\n\n", "0 cat\n1 tabby cat", "1  tabby cat\n0  cat\n",
      "\uFEFF1: tabby cat\r\n\r\n0:cat\r\n", "1\ttabby cat\n0\tcat", "1,\"tabby cat\"\n0,cat",
      "# pets\n 01 = tabby cat\n 00 = cat", "1. tabby cat\n0. cat", "1 - tabby cat\n0 - cat",
      "\"1\",\"tabby cat\"\n\"0\",\"cat\"", ";1;tabby cat;\n;;;\n;0;cat;");
  CAPTURE(contents);
  CHECK(Must(Labels(contents, 2)).names == Names{"cat", "tabby cat"});
}

TEST_CASE("An empty line is a class without a name if the count needs it") {
  CHECK(Must(Labels("cat\n\ndog\n", 3)).names == Names{"cat", "", "dog"});
}

TEST_CASE("Numbered labels may have gaps") {
  const toolkit::ClassNames labels = Must(Labels("3 dog\n1 20 km/h\n2\n", 5));
  CHECK(labels.names == Names{"", "20 km/h", "", "dog", ""});
  CHECK(labels.warning.empty());
}

TEST_CASE("Numbered labels that lack only the last class draw a warning") {
  CHECK_THAT(Must(Labels("0 cat\n1 dog\n", 3)).warning, Mentions("one too low"));
}

TEST_CASE("Names that start with a number stay whole and in order") {
  const Names names = GENERATE(Names{"1", "2", "0"}, Names{"50 km/h", "100 km/h", "30 km/h"},
                               Names{"1 euro", "2 euro", "5 euro"}, Names{"2 dogs", "cat", "4x4"},
                               Names{"fist", "1 finger", "2 fingers"});
  CHECK(Must(Labels(names[0] + "\n" + names[1] + "\n" + names[2], 3)).names == names);
}

TEST_CASE("Labels that would name the wrong classes are refused") {
  const auto [contents, cause] = GENERATE(table<std::string, std::string>({
      {"cat\ndog\n", "has 2 labels, but the model has 3 classes"},
      {"cat\ndog\n", "background"},
      {"", "has 0 labels"},
      {"\xFF\xFEx\0\n\0"s, "UTF-16"},
      {"{\\rtf1\ncat\ndog", "is an RTF document"},
      {"0 cat\n1 dog\n7 fox", "line 3 names class 7, but the model has 3 classes"},
      {"3 cat\n1 dog\n2 fox", "line 1 names class 3"},
      {"0 cat\n\n1 dog\n1 fox", "lines 3 and 4 both name class 1"},
      {"id,name\n0,cat\n2,fox", "line 1 has no number"},
  }));
  CHECK_THAT(MustFail(Labels(contents, 3)).reason, Mentions("labels.txt") && Mentions(cause));
}

}  // namespace
}  // namespace trinity::test
