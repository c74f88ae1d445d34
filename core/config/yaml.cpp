#include "core/config/yaml.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/config/tree_builder.hpp"
#include "core/config/yaml_mask.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/yaml_parser.hpp"

namespace eddy::config {
namespace {

/// Returns plainer words, with advice, for one of libyaml's error messages.
std::string_view reworded(std::string_view problem) {
  constexpr std::string_view misplaced = "unexpected text; check the indentation and the quotes";
  constexpr auto wordings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"mapping values",
       R"(unexpected ":"; check the indentation, and quote a value that holds ": ")"},
      {"sequence entries", R"(unexpected "-"; check the indentation and the quotes)"},
      {"expected ':'", R"(expected "key: value"; check the indentation and the space after ":")"},
      {"expected key", misplaced},
      {"expected '-'", misplaced},
      {"node content", "expected a value; check the commas and brackets, or put this in quotes"},
      {"any token", "unknown token; put this value in quotes"},
      {"mapping keys", "unknown token; put this value in quotes"},
      {"whitespace or line break", "! starts a tag; put this value in quotes"},
      {"alphabetic", "expected a name after * or &; if this is text, put it in quotes"},
      {"comment or line break", "text after | or >; start it on the next line, or use quotes"},
      {"unknown escape", "unknown escape character; double the backslash, or use single quotes"},
      {"hexdecimal", "this escape lacks hex digits; double the backslash, or use single quotes"},
  });
  for (const auto& [part, wording] : wordings) {
    if (problem.find(part) != std::string_view::npos) return wording;
  }
  return problem;
}

/// Feeds libyaml's events to a `tree_builder`, and explains syntax errors.
class document_reader {
 public:
  document_reader(const source_text& source, const expander* variables, diagnostics& problems)
      : source_{&source},
        variables_{variables},
        yaml_{variables != nullptr ? variables->yaml() : source.text()},
        masked_{mask_for_libyaml(yaml_)},
        parser_{masked_},
        tree_{problems} {}

  /// Throws `malformed_yaml`.
  node read() {
    while (parser_.next()) {
      if (parser_.event().type == YAML_STREAM_END_EVENT) return tree_.take_root();
      on_event(parser_.event());
    }
    throw syntax_error(parser_.state());
  }

 private:
  malformed_yaml syntax_error(const yaml_parser_t& state) const {
    if (state.error == YAML_READER_ERROR) {
      return {source_->position_of(state.problem_offset),
              "unexpected control character; a config is UTF-8 text"};
    }
    const std::string_view problem = state.problem;
    const auto opening = at(state.context_mark);
    // libyaml notices that a key has no colon only at the next token.
    const auto& mark = problem.ends_with("':'") ? state.context_mark : state.problem_mark;
    const auto where = at(mark);
    if (problem.ends_with("end of stream")) return {opening, "this quote is never closed"};
    if (const bool list = problem.ends_with("']'"); list || problem.ends_with("'}'")) {
      return {opening,
              fmt::format("invalid YAML: this {} lacks a comma or its closing {} by line {}",
                          list ? "list" : "map", list ? ']' : '}', where.line)};
    }
    if (source_->text().substr(mark.index).starts_with('\t')) return tab_error(where);
    if (source_->line_at(mark.index).starts_with("```")) {
      return {where, "invalid YAML: a Markdown fence; remove it"};
    }
    const auto wording = reworded(problem);
    const bool after_end = problem.ends_with("<document start>") && documents_ > 0;
    if (after_end || wording.find("indentation") != std::string_view::npos) {
      if (auto pasted = no_break_space_near(mark.index)) return std::move(*pasted);
    }
    if (after_end) return {where, "unexpected text after the end of the config"};
    if (where.line != multiline_quote_.last_line) {
      return {where, fmt::format("invalid YAML: {}", wording)};
    }
    return {where, fmt::format("invalid YAML: {}; is the quote on line {} closed?",
                               wording.substr(0, wording.find(';')), multiline_quote_.first_line)};
  }

  void on_event(const yaml_event_t& event) {
    const auto where = at(event.start_mark);
    if (event.type == YAML_DOCUMENT_START_EVENT) {
      if (++documents_ > 1) extra_document_ = where;
    } else if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_END_EVENT) {
      return;
    } else if (event.type == YAML_SCALAR_EVENT && is_null_scalar()) {
      // A later document that holds nothing is ignored. An empty item is reported at its dash.
      const bool empty = event.start_mark.index == event.end_mark.index;
      const auto offset = event.start_mark.index - (empty ? 1 : 0);
      if (!extra_document_) tree_.add({node{.where = source_->position_of(offset)}}, anchor());
    } else if (extra_document_) {
      throw malformed_yaml{*extra_document_, "a second YAML document; put it in a file of its own"};
    } else if (event.type == YAML_SCALAR_EVENT) {
      on_scalar(event.start_mark.index, event.end_mark.index);
    } else if (event.type == YAML_ALIAS_EVENT) {
      tree_.add_alias(anchor(), where);
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
      const bool flow = event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
      tree_.open(node_kind::list, where, flow, anchor());
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      const bool flow = event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
      tree_.open(node_kind::map, where, flow, anchor());
    } else {
      tree_.close();
    }
  }

  bool is_null_scalar() const {
    const auto text = parser_.scalar_text();
    return parser_.event().data.scalar.plain_implicit != 0 && parser_.scalar_tag().empty() &&
           (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL");
  }

  void on_scalar(std::size_t start, std::size_t end) {
    auto scalar = unmask(trace_scalar(masked_, start, parser_.scalar_text()), masked_, yaml_);
    const auto where = source_->position_of(start);
    const auto last_line = source_->position_of(end).line;
    const bool plain = scalar.style == scalar_style::plain;
    if (plain && scalar.text.starts_with('\t')) throw tab_error(where);
    if (!plain && scalar.style != scalar_style::block && last_line > where.line) {
      multiline_quote_ = {where.line, last_line};
    }
    // In `{a:}` and `[a:]` the colon was masked, so libyaml read it as part of the key.
    const bool bare_key =
        plain && scalar.text.ends_with(':') && masked_[end] != ':' && tree_.in_flow();
    const bool own_map = bare_key && tree_.next_role() == scalar_role::flow_item;
    if (own_map) tree_.open(node_kind::map, where, true, {});
    if (bare_key && tree_.next_role() == scalar_role::key) {
      scalar.text = std::string{trim(scalar.text.substr(0, scalar.text.size() - 1))};
      scalar.origins.resize(scalar.text.size());
    }
    tree_.add(variables_ != nullptr ? variables_->expand(scalar, tree_.next_role(), where)
                                    : leaf{{.kind = node_kind::scalar,
                                            .plain = plain,
                                            .text = scalar.text,
                                            .where = where}},
              anchor());
    if (!own_map) return;
    tree_.add({}, {});
    tree_.close();
  }

  /// Returns the current event's anchor as it is written. libyaml's copy may be masked.
  std::string_view anchor() const {
    const auto length = parser_.anchor().size();
    if (length == 0) return {};
    const auto sign = masked_.find_first_of("&*", parser_.event().start_mark.index);
    return source_->text().substr(sign + 1, length);
  }

  position at(const yaml_mark_t& mark) const { return source_->position_of(mark.index); }

  static malformed_yaml tab_error(const position& where) {
    return {where, "invalid YAML: a tab in the indentation; use spaces"};
  }

  /// Looks for a no-break space on the error's line, and on the last line of content before it.
  std::optional<malformed_yaml> no_break_space_near(std::size_t offset) const {
    const auto start_of = [this](std::string_view line) {
      return static_cast<std::size_t>(line.data() - source_->text().data());
    };
    const auto own = source_->line_at(offset);
    auto earlier = own;
    while (start_of(earlier) > 0) {
      earlier = source_->line_at(start_of(earlier) - 1);
      if (const auto text = trim(earlier); !text.empty() && !text.starts_with('#')) break;
    }
    for (const auto suspect : {own, earlier}) {
      const auto space = suspect.find("\u00A0");
      if (space == std::string_view::npos) continue;
      return malformed_yaml{
          source_->position_of(start_of(suspect) + space),
          "invalid YAML: a no-break space, as web pages have them; use a plain one"};
    }
    return std::nullopt;
  }

  const source_text* source_;
  const expander* variables_;
  std::string_view yaml_;
  std::string masked_;
  yaml_parser parser_;
  tree_builder tree_;
  std::size_t documents_ = 0;
  std::optional<position> extra_document_;
  /// A quote left open runs on to the next quote in the file, and the parser fails there.
  struct {
    std::uint32_t first_line = 0;
    std::uint32_t last_line = 0;
  } multiline_quote_;
};

void set_positions(node& value, const position& where) {
  value.where = value.key_where = where;
  for (auto& child : value.children) set_positions(child, where);
}

}  // namespace

std::optional<node> parse_yaml(const source_text& source, const expander* variables,
                               diagnostics& problems) {
  if (const auto at = find_non_utf8(source.text())) {
    problems.error(source.position_of(*at), {}, "the text is not UTF-8; save the file as UTF-8");
    return std::nullopt;
  }
  try {
    return document_reader{source, variables, problems}.read();
  } catch (const malformed_yaml& failure) {
    problems.error({failure.line, failure.column}, {}, failure.what());
    return std::nullopt;
  }
}

std::optional<node> parse_flow_value(std::string_view text, const position& where) {
  const auto enclosed = [&](char first, char last) {
    return text.starts_with(first) && text.ends_with(last);
  };
  const bool quoted = enclosed('"', '"') || enclosed('\'', '\'');
  if (!quoted && !enclosed('[', ']') && !enclosed('{', '}')) return std::nullopt;

  const source_text source{text};
  diagnostics problems;
  auto value = parse_yaml(source, nullptr, problems);
  // `"a": "b"` is in quotes at both ends too.
  if (problems.has_errors() || value->is_scalar() != quoted) return std::nullopt;
  if (!quoted) value->text = text;
  set_positions(*value, where);
  return value;
}

}  // namespace eddy::config
