#include "checkpoint/archive/file_set.h"

#include <algorithm>

#include "base/error.h"

namespace voxport {
namespace {

// A folder that cannot be listed may still have files that can be opened.
std::vector<std::string> list(const fs::path& folder, bool want_folders) {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && entry.is_directory(error) == want_folders) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

// An archive made of a folder, rather than of its content, has that folder's name before every member.
TarMembers without_top_folder(TarMembers members) {
  std::erase_if(members, [](const auto& member) { return member.first.starts_with('.'); });
  if (members.empty()) return members;
  const std::string& first = members.begin()->first;
  const std::string top = first.substr(0, first.find('/') + 1);
  if (!members.rbegin()->first.starts_with(top)) return members;
  TarMembers inside;
  for (const auto& [name, content] : members) {
    if (stays_inside(name.substr(top.size()))) inside.emplace(name.substr(top.size()), content);
  }
  return inside;
}

}  // namespace

FileSet FileSet::of_folder(const fs::path& folder) {
  FileSet files;
  files.location_ = folder;
  return files;
}

FileSet FileSet::of_archive(const fs::path& file, Monitor& monitor) {
  const Bytes bytes = Bytes::map(file);
  FileSet files;
  files.location_ = file;
  files.members_ = without_top_folder(with_context(file.string(), [&] { return index_tar(bytes, monitor); }));
  require(!files.has("pickle") || !files.has("storages"),
          "{} is in the tar format of PyTorch 0.1, which is not supported; load and save it with a later PyTorch",
          file);
  return files;
}

std::vector<std::string> FileSet::names(std::string_view subfolder) const {
  const std::string start = subfolder.empty() ? "" : fmt("{}/", subfolder);
  std::vector<std::string> names;
  if (!members_) {
    for (const std::string& name : list(location_ / subfolder, /*want_folders=*/false)) names.push_back(start + name);
    return names;
  }
  for (const auto& [name, content] : *members_) {
    if (name.starts_with(start) && name[start.size()] != '.' && name.find('/', start.size()) == std::string::npos)
      names.push_back(name);
  }
  return names;
}

std::vector<std::string> FileSet::subfolders() const { return list(location_, /*want_folders=*/true); }

bool FileSet::has(std::string_view name) const {
  if (members_) return members_->contains(name);
  std::error_code error;
  return stays_inside(name) && fs::exists(fs::symlink_status(location_ / name, error)) &&
         !fs::is_directory(location_ / name, error);
}

Bytes FileSet::read(std::string_view name) const {
  if (!has(name)) fail("{} does not exist", label(name));
  if (members_) return members_->find(name)->second;
  std::error_code error;
  if (!fs::exists(location_ / name, error) && !error) {
    fail("{} is a link to a file that does not exist; download the model again", label(name));
  }
  return Bytes::map(location_ / name);
}

fs::path FileSet::path_of(std::string_view name) const { return members_ ? location_ : location_ / name; }

std::string FileSet::label(std::string_view name) const {
  return members_ ? fmt("{}: {}", location_, name) : (location_ / name).string();
}

}  // namespace voxport
