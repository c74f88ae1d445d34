#include <map>

#include "core/base/text.hpp"
#include "plugins/lib/http_client/client.hpp"

namespace eddy::http {

void client::set_response_metadata(const response& received, eddy::metadata& keys) const {
  if (!extract_headers.empty()) {
    clear_response_metadata(extract_headers, keys);
    std::map<std::string, value::array> extracted;
    for (const auto& field : received.headers) {
      auto key = ascii_lower(field.name);
      if (extract_headers.extracts(key) == key_filter::match::none) continue;
      extracted[std::move(key)].emplace_back(field.value);
    }
    for (auto& [key, values] : extracted) {
      auto first = values.front();
      keys.adopt(key, std::move(first), meta_source::upstream,
                 values.size() > 1 ? value{std::move(values)} : value{});
    }
  }
  keys.adopt("http_status_code", received.status, meta_source::builtin);
}

}  // namespace eddy::http
