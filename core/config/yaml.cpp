#include "core/config/yaml.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "core/config/tree_builder.hpp"
#include "core/config/yaml_census.hpp"
#include "core/encoding/charset.hpp"

namespace eddy::config {
namespace {

namespace yaml_error = YAML::ErrorMsg;

bool concerns_indentation(std::string_view cause) {
  return cause == yaml_error::TAB_IN_INDENTATION || cause == yaml_error::MAP_VALUE ||
         cause == yaml_error::BLOCK_ENTRY || cause == yaml_error::END_OF_MAP ||
         cause == yaml_error::END_OF_SEQ;
}

std::string hint_for(std::string_view cause) {
  if (cause == yaml_error::MAP_VALUE)
    return "; check the indentation, and quote a value that holds \": \"";
  if (concerns_indentation(cause)) return "; check the indentation and the quotes";
  if (cause == yaml_error::EOF_IN_SCALAR) return "; a quote is never closed";
  if (cause == yaml_error::UNKNOWN_TOKEN) return "; put this value in quotes";
  if (cause.starts_with(yaml_error::INVALID_ESCAPE))
    return "; double the backslash, or use single quotes";
  return {};
}

/// Reads yaml-cpp's events and not its nodes, which may form cycles and do not keep a scalar's
/// style.
class document_reader final : private YAML::EventHandler {
 public:
  document_reader(const source_text& source, const scalar_filter& filter, diagnostics& problems)
      : source_{&source}, filter_{&filter}, tree_{problems} {}

  node read() {
    refuse_control_characters();
    refuse_excess(filter_->yaml(), *source_);
    std::istringstream stream{std::string{filter_->yaml()}};
    try {
      YAML::Parser parser{stream};
      while (parser.HandleNextDocument(*this)) {
      }
    } catch (const YAML::Exception& failure) {
      throw explain(failure);
    }
    return tree_.take_root();
  }

 private:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ == 1) return;
    const auto start = offset_of(mark);
    if (!source_->text().substr(start).starts_with("---")) {
      throw no_break_space_near(mark).value_or(
          malformed_yaml{at(mark), "unexpected text after the end of the config"});
    }
    extra_document_ = at(mark);
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // A `---` with nothing after it loses nothing.
    if (extra_document_) return;
    tree_.add({node{.where = source_->position_of(null_offset(mark))}}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    tree_.add_alias(anchor, at(mark));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    refuse_extra_document();
    const auto scalar = trace_scalar(filter_->yaml(), offset_of(mark), text);
    if (scalar.unclosed_quote) throw malformed_yaml{at(mark), "this quote is never closed"};
    note_long_quote(scalar, at(mark));
    tree_.add(filter_->convert(scalar, tree_.next_role(), at(mark)), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    refuse_extra_document();
    tree_.open(node_kind::list, at(mark), style == YAML::EmitterStyle::Flow, anchor);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    refuse_extra_document();
    tree_.open(node_kind::map, at(mark), style == YAML::EmitterStyle::Flow, anchor);
  }

  void OnSequenceEnd() override { tree_.close(); }
  void OnMapEnd() override { tree_.close(); }

  std::size_t offset_of(const YAML::Mark& mark) const {
    return std::min(static_cast<std::size_t>(mark.pos), source_->text().size());
  }

  position at(const YAML::Mark& mark) const { return source_->position_of(offset_of(mark)); }

  /// An empty value is marked at the next token, which may be lines later.
  std::size_t null_offset(const YAML::Mark& mark) const {
    const auto offset = offset_of(mark);
    if (source_->text().substr(offset, 1).find_first_of("~nN&") == 0) return offset;
    return std::min(offset, source_->text().substr(0, offset).find_last_not_of(" \t\n"));
  }

  /// yaml-cpp takes some of these for the end of the text, and others for a sign of UTF-16.
  void refuse_control_characters() const {
    const auto text = source_->text();
    const auto* found = std::ranges::find_if(
        text, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n'; });
    if (found == text.end()) return;
    throw malformed_yaml{source_->position_of(static_cast<std::size_t>(found - text.begin())),
                         "unexpected control character; a config is UTF-8 text"};
  }

  void refuse_extra_document() const {
    if (!extra_document_) return;
    throw malformed_yaml{*extra_document_, "a second YAML document; put it in a file of its own"};
  }

  /// A quote left open runs on to the next quote in the file, and the parser fails there.
  void note_long_quote(const traced_scalar& scalar, const position& start) {
    const bool quoted =
        scalar.style == scalar_style::single_quoted || scalar.style == scalar_style::double_quoted;
    if (!quoted || scalar.origins.empty()) return;
    const auto last_line = source_->position_of(scalar.origins.back()).line;
    if (last_line > start.line) long_quote_ = {start.line, last_line};
  }

  malformed_yaml explain(const YAML::Exception& failure) const {
    const auto where = at(failure.mark);
    const auto& cause = failure.msg;
    const auto* flow = tree_.open_flow_collection();
    if (flow != nullptr &&
        (cause == yaml_error::END_OF_SEQ_FLOW || cause == yaml_error::END_OF_MAP_FLOW)) {
      return {
          flow->where,
          fmt::format("invalid YAML: this {} lacks a comma or its closing {} by line {}",
                      flow->is_list() ? "list" : "map", flow->is_list() ? ']' : '}', where.line)};
    }
    const auto line = source_->line_at(offset_of(failure.mark));
    const auto tab = line.substr(0, line.find_first_not_of(" \t")).find('\t');
    if (tab != std::string_view::npos && concerns_indentation(cause)) {
      return {{where.line, static_cast<std::uint32_t>(tab + 1)},
              "invalid YAML: a tab in the indentation; use spaces"};
    }
    if (line.starts_with("```")) return {where, "invalid YAML: a Markdown fence; remove it"};
    if (concerns_indentation(cause)) {
      if (auto pasted = no_break_space_near(failure.mark)) return std::move(*pasted);
    }
    const auto hint = where.line == long_quote_.last_line
                          ? fmt::format("; is the quote on line {} closed?", long_quote_.first_line)
                          : hint_for(cause);
    return {where, fmt::format("invalid YAML: {}{}", cause, hint)};
  }

  /// One breaks the line that it is on, or the next that holds more than a comment.
  std::optional<malformed_yaml> no_break_space_near(const YAML::Mark& mark) const {
    const auto start_of = [this](std::string_view line) {
      return static_cast<std::size_t>(line.data() - source_->text().data());
    };
    const auto own = source_->line_at(offset_of(mark));
    auto earlier = own;
    while (start_of(earlier) > 0) {
      earlier = source_->line_at(start_of(earlier) - 1);
      const auto first = earlier.find_first_not_of(" \t\r");
      if (first != std::string_view::npos && earlier[first] != '#') break;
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
  const scalar_filter* filter_;
  tree_builder tree_;
  std::size_t documents_ = 0;
  std::optional<position> extra_document_;
  struct {
    std::uint32_t first_line = 0;
    std::uint32_t last_line = 0;
  } long_quote_;
};

class verbatim_filter final : public scalar_filter {
 public:
  explicit verbatim_filter(std::string_view yaml) : yaml_{yaml} {}

  std::string_view yaml() const override { return yaml_; }

  outcome convert(const traced_scalar& scalar, scalar_role /*role*/,
                  const position& where) const override {
    return {node{.kind = node_kind::scalar,
                 .text = std::string{scalar.text},
                 .where = where,
                 .plain = scalar.style == scalar_style::plain}};
  }

 private:
  std::string_view yaml_;
};

void relocate(node& value, const position& where) {
  value.where = value.key_where = where;
  for (auto& child : value.children) relocate(child, where);
}

}  // namespace

std::optional<node> parse_yaml(const source_text& source, const scalar_filter& filter,
                               diagnostics& problems) {
  if (const auto at = find_non_utf8(source.text())) {
    problems.error(source.position_of(*at), {}, "the text is not UTF-8; save the file as UTF-8");
    return std::nullopt;
  }
  try {
    return document_reader{source, filter, problems}.read();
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
  auto value = parse_yaml(source, verbatim_filter{source.text()}, problems);
  // `"a": "b"` is in quotes at both ends too.
  if (problems.has_errors() || value->is_scalar() != quoted) return std::nullopt;
  if (!quoted) value->text = text;
  relocate(*value, where);
  return value;
}

}  // namespace eddy::config
