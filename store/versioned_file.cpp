#include "store/versioned_file.hpp"

#include <fmt/core.h>

#include "core/base/read_file.hpp"
#include "core/value/json.hpp"
#include "store/durable_file.hpp"

namespace eddy::store {

result<value> versioned_file::load() const {
  std::error_code unknown;
  if (!std::filesystem::exists(path_, unknown) && !unknown) return value{};
  const auto text = read_file(path_);
  if (!text) return fail(text.error());
  const auto whole = json::parse(*text, json::depth_ceiling);
  if (!whole) return unusable(whole.error().summary);
  const auto* version = whole->find("version");
  if (version == nullptr || !version->is_number()) return unusable("it has no version");
  if (*version != value{version_}) {
    return unusable(fmt::format("its format is version {}, and this eddy reads version {}",
                                to_text(*version), version_));
  }
  const auto* content = whole->find(key_);
  if (content == nullptr || content->is_null()) return unusable("it has no " + key_);
  return *content;
}

result<void> versioned_file::save(value content) const {
  const auto text =
      json::write(value::object{{"version", version_}, {key_, std::move(content)}}) + '\n';
  const std::string_view piece = text;
  const auto written = durable_file{path_, true}.replace({&piece, 1});
  if (!written) return unusable(written.error().summary);
  return {};
}

tl::unexpected<error> versioned_file::unusable(std::string_view why) const {
  return fail(fault::unavailable, fmt::format("cannot use {}: {}", path_.string(), why));
}

}  // namespace eddy::store
