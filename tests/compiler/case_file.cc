#include "tests/compiler/case_file.h"

#include <zlib.h>

#include <memory>

namespace trinity::test {
namespace {

constexpr uint32_t kCaseVersion = 2;

struct CaseHead {
  uint32_t version;
  uint32_t runs;
  uint32_t has_floats;
  uint32_t inputs;
  uint32_t outputs;
};

Result<Bytes> ReadField(gzFile file) {
  uint32_t size = 0;
  if (gzfread(&size, sizeof size, 1, file) != 1) return Fail(ENODATA, "a field is missing");
  Bytes field(size);
  if (gzfread(field.data(), 1, size, file) != size) return Fail(EINVAL, "a field is cut short");
  return field;
}

Result<std::vector<StoredValues>> ReadValues(gzFile file, size_t count) {
  std::vector<StoredValues> all(count);
  for (StoredValues& values : all) {
    values.type = AsText(TRY(ReadField(file)));
    values.shape = ElementsOf<uint32_t>(TRY(ReadField(file)));
    values.bytes = TRY(ReadField(file));
  }
  return all;
}

Result<StoredCase> ReadCase(gzFile file, std::string_view name) {
  const std::vector<CaseHead> heads = ElementsOf<CaseHead>(TRY(ReadField(file)));
  if (heads.size() != 1 || heads[0].version != kCaseVersion) {
    return Fail(EINVAL, "the cases are of another version; make them again");
  }
  StoredCase next{std::string(name), {}, heads[0].runs, heads[0].has_floats != 0};
  next.tflite = TRY(ReadField(file));
  TRY(ReadField(file));  // the layers' digests
  next.inputs = TRY(ReadValues(file, heads[0].inputs));
  next.outputs = TRY(ReadValues(file, heads[0].outputs));
  return next;
}

}  // namespace

Result<std::vector<StoredCase>> ReadCases(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return FailErrno("cannot open {}", path);
  std::vector<StoredCase> all;
  while (true) {
    Result<Bytes> name = ReadField(file.get());
    if (!name && name.error().code == ENODATA) return all;
    all.push_back(TRY(ReadCase(file.get(), AsText(TRY(std::move(name))))));
  }
}

}  // namespace trinity::test
