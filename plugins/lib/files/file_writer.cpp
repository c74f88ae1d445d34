#include "plugins/lib/files/file_writer.hpp"

#include <map>

#include "core/base/confined_path.hpp"
#include "plugins/lib/scanning/delimiter.hpp"
#include "store/durable_file.hpp"

namespace eddy::files {

std::optional<file_format> format_of(std::string_view codec) {
  if (codec == "append") return file_format{""};
  const auto delimiter = scanning::delimiter_of(codec);
  if (!delimiter) return std::nullopt;
  return file_format{*delimiter, delimiter->empty()};
}

file_writer::file_writer(scheduler& home, file_format format)
    : format_{std::move(format)},
      commits_{home, [this](const std::vector<job>& group) {
                 try {
                   return write_group(group);
                 } catch (const std::exception& thrown) {
                   return std::vector<result<void>>(group.size(),
                                                    fail(fault::delivery, thrown.what()));
                 }
               }} {}

result<void> file_writer::check_paths(const job& one, std::set<std::string_view>& checked) const {
  for (const auto& [path, content, computed_from] : one) {
    if (computed_from == std::string::npos || checked.contains(path)) continue;
    // Extra slashes after the fixed folder must not make the rest an absolute path.
    const auto rest = computed_from == 0 ? 0 : path.find_first_not_of('/', computed_from);
    const auto place =
        confine_path(path.substr(0, computed_from), path.substr(rest), format_.roots);
    if (!place) return fail(place.error());
    checked.insert(path);
  }
  return {};
}

std::vector<result<void>> file_writer::write_group(const std::vector<job>& group) const {
  struct file_part {
    std::vector<std::string_view> pieces;
    std::vector<std::size_t> jobs;
  };
  std::map<std::string_view, file_part> files;
  std::vector<result<void>> results(group.size());
  std::set<std::string_view> checked;
  for (std::size_t i = 0; i < group.size(); ++i) {
    results[i] = check_paths(group[i], checked);
    if (!results[i]) continue;
    for (const auto& [path, content, computed_from] : group[i]) {
      // A file cannot record a Content-Encoding, so write the decoded content.
      const auto bytes = content.content();
      if (!bytes) {
        results[i] = fail(bytes.error());
        break;
      }
      auto& file = files[path];
      if (format_.replaces && !path.empty()) file.pieces.clear();
      file.pieces.push_back(*bytes);
      if (!bytes->ends_with(format_.delimiter)) file.pieces.emplace_back(format_.delimiter);
      file.jobs.push_back(i);
    }
  }
  for (const auto& [path, file] : files) {
    const store::durable_file target{path, format_.private_files};
    auto written = path.empty()       ? store::write_standard_output(file.pieces)
                   : format_.replaces ? target.replace(file.pieces)
                                      : target.append(file.pieces, format_.delimiter == "\n");
    if (written) continue;
    if (!path.empty() && !format_.computed_paths) written.error().kind = fault::delivery;
    for (const auto index : file.jobs) results[index] = written;
  }
  return results;
}

}  // namespace eddy::files
