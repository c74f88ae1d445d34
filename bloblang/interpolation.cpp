#include "bloblang/interpolation.hpp"

#include "bloblang/owned_keys.hpp"
#include "bloblang/parser.hpp"
#include "bloblang/query_compiler.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

constexpr std::string_view query_start = "${!";
constexpr std::string_view escape_start = "${{!";
constexpr std::string_view escape_end = "}}";

/// Returns the unescaped text from `at` up to the next query, and moves `at` there.
std::string take_literal(std::string_view text, std::size_t& at) {
  std::string literal;
  while (at < text.size() && !text.substr(at).starts_with(query_start)) {
    if (!text.substr(at).starts_with(escape_start)) {
      literal += text[at++];
      continue;
    }
    const auto from = at + escape_start.size();
    const auto to = text.find(escape_end, from);
    if (to == std::string_view::npos) throw syntax_error{at, "this `${{!` has no closing `}}`"};
    literal.append(query_start).append(text.substr(from, to - from)).append("}");
    at = to + escape_end.size();
  }
  return literal;
}

}  // namespace

tl::expected<interpolation, syntax_error> interpolation::compile(std::string_view text,
                                                                 named_keys* keys) {
  compilation shared;
  query_compiler queries{shared, query_compiler::subject::body};
  std::vector<part> parts;
  try {
    for (std::size_t at = 0; at < text.size();) {
      auto& next = parts.emplace_back();
      next.text_ = take_literal(text, at);
      if (!next.text_.empty()) continue;
      at += query_start.size();
      const auto query = parse_interpolated_query(text, at);
      next.query_ = queries.compile(query);
      find_keys_read(query, shared.keys);
      next.url_escaped_ = query.is(syntax::form::method, "escape_url_query");
      next.from_message_ = queries.source_of(query) != operand_source::config;
    }
  } catch (const syntax_error& problem) {
    return tl::unexpected{problem};
  }
  if (!shared.applied_maps.empty()) {
    return tl::unexpected{
        syntax_error{shared.applied_maps.front().second, "an interpolation has no maps to apply"}};
  }
  if (keys != nullptr) *keys = std::move(shared.keys);
  interpolation compiled;
  compiled.parts_ = std::make_shared<std::vector<part>>(std::move(parts));
  compiled.reads_body_ = shared.reads_body || names_part_key(text);
  return compiled;
}

result<std::string> interpolation::evaluate(std::span<const message> batch,
                                            std::size_t index) const {
  if (parts().size() == 1) return parts().front().evaluate(batch, index);
  std::string text;
  for (const auto& next : parts()) {
    if (const auto literal = next.literal()) {
      text += *literal;
      continue;
    }
    const auto printed = next.evaluate(batch, index);
    if (!printed) return fail(printed.error());
    text += *printed;
  }
  return text;
}

result<value> interpolation::evaluate_value(std::span<const message> batch,
                                            std::size_t index) const {
  if (parts().size() != 1 || parts().front().literal()) {
    return evaluate(batch, index).map([](const std::string& text) { return value{text}; });
  }
  auto answer = execution{batch, index}.evaluate(*parts().front().query_);
  if (answer.failed()) return fail(answer.cause());
  return *std::move(answer);
}

std::optional<std::string_view> interpolation::constant() const {
  if (parts().empty()) return "";
  return parts().size() == 1 ? parts().front().literal() : std::nullopt;
}

std::span<const interpolation::part> interpolation::parts() const {
  if (!parts_) return {};
  return *parts_;
}

void interpolation::omit_nulls() {
  if (!parts_ || parts_->empty()) return;
  auto changed = *parts_;
  const auto start = trim(changed.front().text_);
  const bool is_json = start.starts_with('{') || start.starts_with('[');
  bool in_string = false;
  for (auto& one : changed) {
    for (std::size_t at = 0; at < one.text_.size(); ++at) {
      if (one.text_[at] == '"') in_string = !in_string;
      if (one.text_[at] == '\\') ++at;
    }
    one.omits_null_ = !is_json || in_string;
  }
  parts_ = std::make_shared<std::vector<part>>(std::move(changed));
}

std::optional<std::string_view> interpolation::part::literal() const {
  if (query_) return std::nullopt;
  return text_;
}

result<std::string> interpolation::part::evaluate(std::span<const message> batch,
                                                  std::size_t index) const {
  if (!query_) return text_;
  const auto answer = execution{batch, index}.evaluate(*query_);
  if (answer.failed()) return fail(answer.cause());
  if (omits_null_ && answer->is_null()) return "";
  return to_text(*answer);
}

}  // namespace eddy::bloblang
