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

future<result<void>> file_writer::write(std::vector<record> records) {
  auto done = waiting_.emplace_back(job{std::move(records), {}}).done.get_future();
  if (!writing_) write_waiting();
  return done;
}

detached file_writer::write_waiting() {
  writing_ = true;
  while (!waiting_.empty()) {
    auto group = std::exchange(waiting_, {});
    std::vector<result<void>> results;
    try {
      results = co_await offload{*home_, &thread_, [&] { return write_group(group); }};
    } catch (const std::exception& thrown) {
      results.assign(group.size(), fail(fault::delivery, thrown.what()));
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      group[i].records.clear();
      group[i].done.set(std::move(results[i]));
    }
  }
  writing_ = false;
}

result<void> file_writer::check_paths(const job& one, std::set<std::string_view>& checked) const {
  for (const auto& [path, content, computed_from] : one.records) {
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
    for (const auto& [path, content, computed_from] : group[i].records) {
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
