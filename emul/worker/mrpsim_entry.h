// The entry point of Samsung's simulator, mRPsim.
#pragma once

// `metadata` is the model's 4096-byte header. The profile goes to `prof_path` with ".rec" appended.
extern "C" [[gnu::visibility("default")]] void run_triv2_emul(char* program, char** segments,
                                                              char* metadata, const char* cmd_path,
                                                              const char* prof_path);

namespace trinity::emul {

// The command file's name tells the simulator which chip to be.
inline constexpr const char* kCommandFile8Tops = "triv2.cmd";
inline constexpr const char* kCommandFile2Tops = "triv2_2tops.cmd";

}  // namespace trinity::emul
