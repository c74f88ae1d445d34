#pragma once

#include <new>
#include <string_view>

#include <yaml.h>

namespace eddy {

/// Owns a libyaml parser and its current event. Configs and `parse_yaml` both read through it.
class yaml_parser {
 public:
  /// `text` must outlive the parser.
  explicit yaml_parser(std::string_view text) {
    if (yaml_parser_initialize(&state_) == 0) throw std::bad_alloc{};
    yaml_parser_set_input_string(&state_, reinterpret_cast<const yaml_char_t*>(text.data()),
                                 text.size());
  }
  yaml_parser(const yaml_parser&) = delete;
  yaml_parser& operator=(const yaml_parser&) = delete;
  ~yaml_parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&state_);
  }

  /// Reads the next event. Returns false on a syntax error, which `state` then describes.
  bool next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&state_, &event_) != 0) return true;
    if (state_.error == YAML_MEMORY_ERROR) throw std::bad_alloc{};
    return false;
  }

  const yaml_parser_t& state() const { return state_; }
  const yaml_event_t& event() const { return event_; }

  /// Returns the anchor that the current node defines, or that the current alias refers to.
  std::string_view anchor() const {
    if (event_.type == YAML_ALIAS_EVENT) return text_of(event_.data.alias.anchor);
    if (event_.type == YAML_SCALAR_EVENT) return text_of(event_.data.scalar.anchor);
    return text_of(event_.type == YAML_SEQUENCE_START_EVENT ? event_.data.sequence_start.anchor
                                                            : event_.data.mapping_start.anchor);
  }
  std::string_view scalar_tag() const { return text_of(event_.data.scalar.tag); }
  std::string_view scalar_text() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

 private:
  static std::string_view text_of(const yaml_char_t* text) {
    return text != nullptr ? reinterpret_cast<const char*>(text) : "";
  }

  yaml_parser_t state_{};
  yaml_event_t event_{};
};

}  // namespace eddy
