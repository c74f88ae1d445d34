#include "plugins/lib/archive/shipping_marks.hpp"

#include <fmt/core.h>

#include "core/base/read_file.hpp"
#include "store/durable_file.hpp"

namespace eddy::archive {
namespace {

/// A mark must not look like a segment to a tool that walks the folder.
constexpr const char* mark_extension = ".mark";

std::filesystem::path mark_of(const std::filesystem::path& path) {
  return path.parent_path() / shipping_marks::subfolder / path.filename() += mark_extension;
}

}  // namespace

std::string shipping_marks::text_for(const segment& file) const {
  return fmt::format("{} {} {}\n", file.size(), file.modified(), destination_);
}

bool shipping_marks::has(const std::filesystem::path& path, const segment& file) const {
  return read_file(mark_of(path)).value_or("") == text_for(file);
}

void shipping_marks::add(const std::filesystem::path& path, const segment& file) const {
  const auto text = text_for(file);
  const std::string_view piece = text;
  const auto written = store::durable_file{mark_of(path), true}.replace({&piece, 1});
  if (!written) throw std::runtime_error{written.error().summary};
}

void shipping_marks::remove_orphans() const {
  std::error_code missing;
  for (const auto& mark : std::filesystem::directory_iterator{folder_ / subfolder, missing}) {
    if (mark.path().extension() == mark_extension && !exists(folder_ / mark.path().stem())) {
      std::filesystem::remove(mark.path());
    }
  }
}

}  // namespace eddy::archive
