#include "core/telemetry/metric_names.hpp"

#include "core/base/text.hpp"

namespace eddy::metrics {

std::string exported_name(std::string name) {
  for (auto& c : name) {
    if (!is_digit(c) && (ascii_lower(c) < 'a' || ascii_lower(c) > 'z')) c = '_';
  }
  return name.empty() || is_digit(name.front()) ? '_' + name : name;
}

std::string format_labels(const named_values& labels) {
  std::string text;
  for (const auto& [name, content] : labels) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char c : content) {
      if (c == '"' || c == '\\' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    text += '"';
  }
  return text;
}

named_values parse_labels(std::string_view text) {
  named_values labels;
  while (!text.empty()) {
    auto& content = labels.emplace_back(take_front(text, text.find('=')), "").second;
    std::size_t at = 2;
    for (; text.at(at) != '"'; ++at) {
      const bool escaped = text[at] == '\\';
      if (escaped) ++at;
      content += escaped && text.at(at) == 'n' ? '\n' : text.at(at);
    }
    take_front(text, at + 2);
  }
  return labels;
}

}  // namespace eddy::metrics
