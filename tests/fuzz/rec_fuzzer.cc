// The .rec reader, and the reports that trust what it returns.
#include <zlib.h>

#include "profile/rec_file.h"
#include "profile/report/formats.h"
#include "tests/fuzz/fuzzer.h"

namespace trinity::fuzz {

void Fuzz(ByteView input) {
  // Mending the checksum lets a mutation reach the parser.
  Bytes file(input.begin(), input.end());
  if (file.size() >= sizeof(uint32_t)) {
    const size_t covered = file.size() - sizeof(uint32_t);
    const uint32_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), covered);
    std::memcpy(&file[covered], &checksum, sizeof checksum);
  }
  const auto profile = profile::DecodeRec(file);
  if (!profile) return;
  Require(Must(profile::DecodeRec(EncodeRec(*profile))).records == profile->records,
          "records survive being written again");
  Require(ToOpProfiles(*profile).size() == profile->records.size(), "every record is served");

  const profile::Report report(*profile, static_cast<profile::Level>(input.size() % 3));
  TextReport(report, 80);
  profile::CsvReport({&report, 1});
  profile::HtmlReport({&report, 1}, "");
  TextComparison(report, report, 80);
}

}  // namespace trinity::fuzz
