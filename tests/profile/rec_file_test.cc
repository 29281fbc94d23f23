#include "profile/rec_file.h"

#include <zlib.h>

#include <functional>

#include "tests/profile/sample.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using profile::DecodeRec;
using profile::Profile;

TEST_CASE("a profile comes back whole from its file") {
  CHECK(Must(DecodeRec(EncodeRec(SampleProfile()))) == SampleProfile());
  CHECK(Must(DecodeRec(EncodeRec(Profile{}))) == Profile{});
  CHECK(Must(DecodeRec(EncodeRec(AdvisedProfile()))) == AdvisedProfile());
}

TEST_CASE("a file stored by the first release opens whole") {
  CHECK(Must(profile::ReadRecFile(SourcePath("tests/profile/version1.rec"))) == SampleProfile());
}

TEST_CASE("a section from a later release is skipped") {
  Bytes file = EncodeRec(SampleProfile());
  file.resize(file.size() - sizeof(uint32_t));
  const auto append = [&](uint32_t word) {
    file.insert(file.end(), BytesOf(word).begin(), BytesOf(word).end());
  };
  for (const uint32_t word : {999, 4, 42}) append(word);
  append(crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size()));
  CHECK(Must(DecodeRec(file)) == SampleProfile());
}

TEST_CASE("a file is refused wherever it is cut or changed") {
  const Bytes file = EncodeRec(SampleProfile());
  for (size_t at = 0; at < file.size(); ++at) {
    Bytes changed = file;
    changed[at] ^= std::byte{0x10};
    REQUIRE_FALSE(DecodeRec(changed));
    REQUIRE_FALSE(DecodeRec(ByteView(file).first(at)));
  }
}

TEST_CASE("a refusal names the file and what is wrong with it") {
  const std::string whole(AsText(EncodeRec(SampleProfile())));
  const auto [contents, reason] = GENERATE_COPY(table<std::string, std::string>({
      {"", "a.rec: the .rec file is empty"},
      {"GIF89a", "a.rec: not a .rec file"},
      {whole.substr(0, 300), "a.rec: the .rec file is damaged"},
      {std::string(whole).replace(8, 1, "\x02"), "a.rec: the .rec file has format version 2"},
  }));
  const TempDir dir;
  CHECK_THAT(MustFail(profile::ReadRecFile(dir.Write("a.rec", contents))).reason, Mentions(reason));
}

TEST_CASE("nonsense is refused even under a good checksum") {
  const std::vector<std::pair<std::string, std::function<void(Profile&)>>> cases{
      {"runs from", [](Profile& p) { p.records[1].end = 99; }},
      {"runs from", [](Profile& p) { p.records[0].dram_bytes = UINT64_MAX; }},
      {"after the request", [](Profile& p) { p.total_cycles = 999; }},
      {"MACs", [](Profile& p) { p.records[1].macs = UINT64_MAX; }},
      {"missing instruction", [](Profile& p) { p.records[0].instruction = 3; }},
      {"missing layer", [](Profile& p) { p.layers.pop_back(); }},
      {"advice names a missing", [](Profile& p) { p.advice = {{{3}}}; }},
      {"clock_mhz", [](Profile& p) { p.machine->clock_mhz = 0; }},
      {"65536 records", [](Profile& p) { p.records.resize(profile::kMaxRecords + 1); }},
  };
  for (const auto& [reason, spoil] : cases) {
    Profile profile = SampleProfile();
    spoil(profile);
    CHECK_THAT(MustFail(DecodeRec(EncodeRec(profile))).reason, Mentions(reason));
  }
}

}  // namespace
}  // namespace trinity::test
