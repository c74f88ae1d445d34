#include <unordered_set>

#include "core/text.hpp"
#include "plugins/http/client.hpp"

namespace eddy::http {

void client::record_answer(const http_response& answer, eddy::metadata& keys) const {
  keys.adopt("http_status_code", answer.status, meta_source::builtin);
  if (extract_headers.empty()) return;
  std::unordered_set<std::string> seen;
  for (const auto& field : answer.headers) {
    auto key = ascii_lower(field.name);
    if (extract_headers.test(key) != key_filter::match::none && seen.insert(key).second) {
      keys.adopt(std::move(key), field.value, meta_source::upstream);
    }
  }
}

}  // namespace eddy::http
