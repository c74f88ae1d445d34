#include "app/archive/source.hpp"

#include "plugins/lib/archive/segment.hpp"

namespace eddy::app {

std::unique_ptr<source> open_source(const std::string& name, const source_options& how,
                                    const run_options& flags) {
  if (const auto url = kafka_url::parse(name)) return open_topic(*url, how, flags);
  const std::filesystem::path path{name};
  if (std::filesystem::is_directory(path)) return open_folder(path, how);
  if (archive::is_segment_name(path.filename().native()) && std::filesystem::exists(path)) {
    return open_segment(path, how);
  }
  return open_file(name, how);
}

}  // namespace eddy::app
