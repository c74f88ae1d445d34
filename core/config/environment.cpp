#include "core/config/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <unordered_set>

namespace eddy::config {
namespace {

constexpr std::string_view name_characters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.";

/// Returns the offset of the brace that ends the default at `at`, or else of the end of the line. A
/// default may hold `${...}`, which is not expanded.
std::size_t end_of_default(std::string_view text, std::size_t at) {
  bool nested = false;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '}' && !nested) break;
    if (text[at] == '}') nested = false;
    if (text.substr(at).starts_with("${")) nested = true;
  }
  return at;
}

struct variable_table {
  std::mutex mutex;
  std::map<std::string, std::string> values;
};

variable_table& read_so_far() {
  static variable_table table;
  return table;
}

}  // namespace

const char* read_variable(const std::string& name) {
  const char* content = std::getenv(name.c_str());
  // This spares the shards a lock for each message.
  thread_local std::unordered_set<const char*> noted;
  if (content != nullptr && noted.insert(content).second) {
    auto& table = read_so_far();
    const std::lock_guard lock{table.mutex};
    table.values.insert_or_assign(name, content);
  }
  return content;
}

std::map<std::string, std::string> variables_read() {
  auto& table = read_so_far();
  const std::lock_guard lock{table.mutex};
  return table.values;
}

std::optional<std::string> process_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

std::vector<reference> find_references(std::string_view text) {
  std::vector<reference> found;
  std::size_t at = 0;
  while ((at = text.find("${", at)) != std::string_view::npos) {
    reference next{.offset = at, .escaped = text.substr(at).starts_with("${{")};
    const auto name_start = at + (next.escaped ? 3 : 2);
    at = std::min(text.find_first_not_of(name_characters, name_start), text.size());
    next.name = text.substr(name_start, at - name_start);
    if (next.name.empty()) continue;

    if (text.substr(at).starts_with(':')) {
      const auto default_start = at + (text.substr(at).starts_with(":-") ? 2 : 1);
      at = end_of_default(text, default_start);
      next.fallback = text.substr(default_start, at - default_start);
    }
    const std::string_view closing = next.escaped ? "}}" : "}";
    if (!text.substr(at).starts_with(closing)) continue;
    at += closing.size();
    next.written = text.substr(next.offset, at - next.offset);
    found.push_back(next);
  }
  return found;
}

}  // namespace eddy::config
