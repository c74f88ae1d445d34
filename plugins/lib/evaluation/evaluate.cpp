#include "plugins/lib/evaluation/evaluate.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/config/units.hpp"

namespace eddy::evaluation {
namespace {

std::string_view after_any_of(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// A bracket alone does not count, as log lines start with `[INFO]` or `[2024-05-01 10:00]`.
bool starts_like_json(std::string_view text) {
  text = after_any_of(text, " \t\r\n");
  if (!text.starts_with('[')) return text.starts_with('{');
  auto item = after_any_of(text, "[ \t\r\n");
  if (item.empty() || item.starts_with('{') || item.starts_with('"')) return true;
  if (item.starts_with('-')) item.remove_prefix(1);
  return after_any_of(item, "0123456789.").starts_with(',');
}

bool is_meant_as_json(const message& one) {
  const auto text = one.text_or_binary();
  if (!text || starts_like_json(*text)) return true;
  const auto type = ascii_lower(one.content_type());
  return !text->empty() &&
         (type.starts_with("application/json") || type.find("+json") != std::string::npos);
}

}  // namespace

bool is_heavy(const batch& messages, bool reads_bodies) {
  constexpr std::size_t few = 256;
  return reads_bodies ? heavy(messages) : messages.size() > few;
}

std::optional<mapped> try_mapping(const bloblang::mapping& program, const batch& messages,
                                  std::size_t index, const message* onto, bool on_shard) {
  if (on_shard) {
    // `apply_if_brief` decides for itself whether the mapping can still restart on a worker.
    const bloblang::scoped_change stays{bloblang::thread_blocking_mode,
                                        bloblang::blocking_mode::forbidden};
    return program.apply_if_brief(messages, index, onto);
  }
  auto made = program.apply(messages, index, onto);
  // Serialize here on the worker, because writing a large document is as slow as parsing it.
  if (made && *made) (*made)->body();
  return made;
}

void fail_if_body_lost(mapped& made, const message& onto) {
  if (!made || !*made || onto.error) return;
  const auto original = onto.json();
  if (original || !is_meant_as_json(onto)) return;
  const auto document = (*made)->json();
  if (document && (*document)->is_object()) made = fail(original.error());
}

result<bool> evaluate_check(const bloblang::mapping& check, const batch& messages,
                            std::size_t index) {
  auto verdict = check.query(messages, index);
  if (!verdict) return fail(std::move(verdict.error()));
  if (!verdict->is_bool()) return fail(fault::processing, "the check gave neither true nor false");
  return verdict->as_bool();
}

result<std::optional<duration>> duration_of(const bloblang::interpolation& text,
                                            const batch& messages, std::size_t index) {
  const auto written = text.evaluate(messages, index);
  if (!written) return fail(written.error());
  const auto span = config::parse_duration(*written);
  if (span || written->empty()) return span;
  return fail(fault::processing, duration_expected);
}

bool may_be_duration(const bloblang::interpolation& text) {
  const auto written = text.constant();
  return !written || written->empty() || config::parse_duration(*written);
}

error with_context(std::string_view context, error cause) {
  cause.summary = fmt::format("{}: {}", context, cause.summary);
  if (!cause.sensitive.empty()) cause.sensitive = fmt::format("{}: {}", context, cause.sensitive);
  return cause;
}

}  // namespace eddy::evaluation
