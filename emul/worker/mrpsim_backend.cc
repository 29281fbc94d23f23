#include <dlfcn.h>

#include <cstdlib>

#include "emul/worker/backend.h"
#include "emul/worker/mrpsim_entry.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

using Entry = decltype(&run_triv2_emul);

Result<Entry> LoadEntry(const std::string& library_name) {
  void* library = dlopen(library_name.c_str(), RTLD_NOW);
  if (library == nullptr) return Fail(ENOENT, "cannot load mrpsim.library: {}", dlerror());
  // Its linkage is not public, so this tries C and then C++.
  for (const char* name : {"run_triv2_emul", "_Z14run_triv2_emulPcPS_S_PKcS2_"}) {
    if (void* entry = dlsym(library, name)) return reinterpret_cast<Entry>(entry);
  }
  return Fail(ENOENT, "mrpsim.library {} does not export run_triv2_emul", library_name);
}

char* AsChars(MutableByteView bytes) { return reinterpret_cast<char*>(bytes.data()); }

class MrpsimBackend : public Backend {
 public:
  MrpsimBackend(const Settings& settings, uint32_t tops, const char* profile_path)
      : profile_path_(profile_path),
        library_name_(settings.mrpsim_library),
        command_file_(settings.prefix_share + "/mRPsim/" +
                      (tops == 2 ? kCommandFile2Tops : kCommandFile8Tops)) {
    setenv("NE_PREFIX_SHARE", settings.prefix_share.c_str(), 1);
  }

  Result<Ending> Execute(const MappedRun& run, const std::atomic<bool>& /*pause*/) override {
    const std::string path = profile_path_;
    if (path.empty()) return Fail(EIO, "mRPsim needs a profile file; see main.prefix_profile");
    if (run.metadata.empty()) {
      return Fail(EINVAL, "mRPsim needs the model's header: register it as metadata_dbuf_fd");
    }
    if (entry_ == nullptr) {
      setenv("NE_PREFIX_PROFILE", path.substr(0, path.rfind('/')).c_str(), 1);
      entry_ = TRY(LoadEntry(library_name_));
    }

    std::array<char*, TRIV2_MAX_SEGMENTS> segments{};
    for (size_t i = 0; i < run.segments.size(); ++i) segments[i] = AsChars(run.segments[i]);
    const std::string stem = path.substr(0, path.rfind(".rec"));
    entry_(AsChars(run.program), segments.data(), AsChars(run.metadata), command_file_.c_str(),
           stem.c_str());

    // The call has no result, so a whole profile is the only sign that it ran.
    auto profile = profile::ReadRecFile(path);
    if (!profile) return Fail(EIO, "{} left no profile: {}", library_name_, profile.error().reason);
    return std::make_shared<const profile::Profile>(std::move(*profile));
  }

 private:
  const char* profile_path_;
  std::string library_name_;
  std::string command_file_;
  Entry entry_ = nullptr;
};

}  // namespace

std::unique_ptr<Backend> MakeMrpsimBackend(const Settings& settings, uint32_t tops,
                                           const char* profile_path) {
  return std::make_unique<MrpsimBackend>(settings, tops, profile_path);
}

}  // namespace trinity::emul
