#include "plugins/lib/artifacts/media_types.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/telemetry/log.hpp"

namespace eddy::artifacts {
namespace {

std::unordered_map<std::string, std::string> read_media_types() {
  std::ifstream table{"/etc/mime.types"};
  if (!table) log::write(log::level::warn, "cannot read /etc/mime.types; install media-types");
  std::unordered_map<std::string, std::string> by_extension;
  for (std::string line; std::getline(table, line);) {
    std::istringstream words{line.substr(0, line.find('#'))};
    std::string type;
    words >> type;
    for (std::string word; words >> word;) by_extension.emplace('.' + ascii_lower(word), type);
  }
  return by_extension;
}

}  // namespace

std::string media_type_of(std::string_view name) {
  static const auto by_extension = read_media_types();
  const auto found =
      by_extension.find(ascii_lower(std::filesystem::path{name}.extension().native()));
  return found != by_extension.end() ? found->second : "application/octet-stream";
}

}  // namespace eddy::artifacts
