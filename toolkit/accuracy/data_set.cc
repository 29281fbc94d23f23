#include "toolkit/accuracy/data_set.h"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>

#include "base/file.h"
#include "base/text.h"

namespace trinity::toolkit {
namespace {

namespace fs = std::filesystem;

bool IsNamedAsInput(const fs::path& path) {
  constexpr std::array kEndings{"", ".bin", ".jpeg", ".jpg", ".npy", ".png", ".raw"};
  const std::string ending = Lowercase(path.extension().string());
  // Without an ending, a name such as README or LICENSE is no tensor's.
  const bool is_notice =
      ending.empty() &&
      std::ranges::all_of(path.filename().string(), [](char c) { return c >= 'A' && c <= 'Z'; });
  return !is_notice && std::ranges::find(kEndings, ending) != kEndings.end();
}

std::string TopFolderOf(const std::string& file) { return file.substr(0, file.find('/')); }

std::optional<size_t> NumberOfClass(const std::string& folder, size_t classes) {
  const std::optional<uint64_t> number = ParseUnsigned(folder);
  return number && *number < classes ? number : std::nullopt;
}

std::optional<size_t> LabelledClass(const std::string& folder,
                                    const std::vector<std::string>& labels) {
  const auto matches = [&](const std::string& label) {
    return Lowercase(label) == Lowercase(folder);
  };
  if (std::ranges::count_if(labels, matches) != 1) return std::nullopt;
  return std::ranges::find_if(labels, matches) - labels.begin();
}

template <class Find>
std::vector<size_t> ClassOfEach(const std::vector<std::string>& folders, const Find& find) {
  std::vector<size_t> classes;
  for (const std::string& folder : folders) {
    const std::optional<size_t> found = find(folder);
    if (!found) return {};
    classes.push_back(*found);
  }
  return classes;
}

}  // namespace

Result<DataSet> DataSet::Open(const std::string& path) {
  DataSet set;
  set.path_ = path;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) return Fail(error.value(), "cannot open {}: {}", path, error.message());
  if (fs::is_directory(status)) {
    TRY(set.ListFolder());
  } else if (!fs::is_regular_file(status)) {
    return Fail(EINVAL, "{} is no file or folder, and the inputs are read more than once", path);
  } else if (Lowercase(path).ends_with(".npy")) {
    const Status opened = set.OpenStack();
    if (!opened) return Fail(opened.error().code, "{}: {}", path, opened.error().reason);
  } else {
    set.files_ = {""};
  }
  return set;
}

Status DataSet::ListFolder() {
  std::error_code error;
  fs::recursive_directory_iterator entry(path_, fs::directory_options::follow_directory_symlink,
                                         error);
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code ignored;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored) && IsNamedAsInput(entry->path())) {
      files_.push_back(entry->path().lexically_relative(path_));
    } else if (!entry->is_directory(ignored)) {
      ++files_left_out_;
    }
  }
  if (error) return Fail(error.value(), "cannot list {}: {}", path_, error.message());
  if (files_.empty()) return Fail(EINVAL, "{} has no PNG, JPEG, .npy, .bin or .raw file", path_);
  std::ranges::sort(files_);
  for (const std::string& file : files_) {
    if (file.find('/') == std::string::npos) {
      folders_.clear();
      break;
    }
    if (folders_.empty() || folders_.back() != TopFolderOf(file)) {
      folders_.push_back(TopFolderOf(file));
    }
  }
  std::ranges::sort(folders_);
  return {};
}

Status DataSet::OpenStack() {
  constexpr uint64_t kMostHeaderBytes = 1 << 16;
  stack_ = UniqueFd(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!stack_) return FailErrno("cannot open it");
  const auto size = static_cast<uint64_t>(std::max<off_t>(lseek(stack_.get(), 0, SEEK_END), 0));
  Bytes head(std::min(size, kMostHeaderBytes));
  TRY(ReadAt(stack_.get(), 0, head));
  header_ = TRY(ParseNpyHeader(head));
  if (header_.shape.empty() || header_.shape[0] == 0) return Fail(EINVAL, "it holds no inputs");
  if (header_.is_in_fortran_order) {
    return Fail(EINVAL,
                "it is in Fortran order, which scatters each input over the whole file; save "
                "numpy.ascontiguousarray() of the stack");
  }
  item_bytes_ = (size - header_.data_offset) / header_.shape[0];
  if (item_bytes_ > INT32_MAX) return Fail(EFBIG, "each of its inputs exceeds 2 GiB");
  return {};
}

Result<InputFile> DataSet::Read(size_t index) const {
  if (!stack_) {
    return InputFile::Read(files_[index].empty() ? path_
                                                 : (fs::path(path_) / files_[index]).string());
  }
  // The item becomes a .npy file of its own.
  const std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", header_.dtype,
                  fmt::join(header_.shape.begin() + 1, header_.shape.end(), ","));
  const auto length = static_cast<uint32_t>(text.size());
  const std::string head = std::string("\x93NUMPY\x02\0", 8).append(AsText(BytesOf(length))) + text;
  InputFile file{fmt::format("{}[{}]", path_, index), Bytes(head.size() + item_bytes_)};
  std::ranges::copy(TextBytes(head), file.bytes.begin());
  TRY(ReadAt(stack_.get(), header_.data_offset + (index * item_bytes_),
             std::span(file.bytes).subspan(head.size())));
  return file;
}

size_t DataSet::FolderOf(size_t index) const {
  return std::ranges::lower_bound(folders_, TopFolderOf(files_[index])) - folders_.begin();
}

FolderClasses ClassesOfFolders(const std::vector<std::string>& folders, size_t classes,
                               const std::vector<std::string>& labels) {
  FolderClasses found{
      ClassOfEach(folders, [&](const std::string& name) { return LabelledClass(name, labels); }),
      "The folders' names were looked up among the labels."};
  if (!found.classes.empty()) return found;
  found = {
      ClassOfEach(folders, [&](const std::string& name) { return NumberOfClass(name, classes); }),
      "The folders' names were taken as the numbers of the classes."};
  if (!found.classes.empty()) return found;
  if (folders.size() != classes || !labels.empty()) {
    return {
        {},
        "There is no top-1 accuracy, since the folders are not named after the classes' numbers "
        "or labels."};
  }
  found = {
      std::vector<size_t>(classes),
      "The folders were taken as the classes in the order of their names, as Keras and PyTorch "
      "number them. For another order, give the labels."};
  std::iota(found.classes.begin(), found.classes.end(), 0);
  return found;
}

}  // namespace trinity::toolkit
