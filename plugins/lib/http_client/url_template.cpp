#include "plugins/lib/http_client/url_template.hpp"

#include <algorithm>

#include "bloblang/config.hpp"
#include "core/base/shared_by_name.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "core/http/path_readings.hpp"

namespace eddy::http {
namespace {

using parts = std::span<const bloblang::interpolation::part>;

enum class url_section : std::uint8_t { start, host, after_host, path, query };

/// Returns the section of the URL that a value falls in, given the text before it and the parts
/// after it.
url_section url_section_at(std::string_view before, parts following) {
  const auto scheme_end = before.find("://");
  if (scheme_end == std::string_view::npos) return url_section::start;
  if (before.find_first_of("?#") != std::string_view::npos) return url_section::query;
  const auto authority = before.substr(scheme_end + 3);
  if (authority.find('/') != std::string_view::npos) return url_section::path;
  if (authority.empty() ||
      std::string_view{".:-_@"}.find(authority.back()) != std::string_view::npos) {
    return url_section::host;
  }
  // In `http://node${! @n }.internal`, the text after the value shows that the host continues.
  const auto next = following.empty() ? std::nullopt : following.front().literal();
  return next && next->find_first_of(".:-_") == 0 ? url_section::host : url_section::after_host;
}

bool stays_in_host(std::string_view text, std::string_view before, parts following) {
  const auto next = following.empty() ? std::nullopt : following.front().literal();
  // A value may be a whole host, or the labels before a fixed domain. Otherwise it must be one
  // label.
  const bool whole_host = before.ends_with("://");
  const bool before_domain = next && next->starts_with('.');
  const std::string_view punctuation = before_domain ? "-_." : whole_host ? "-_.:[]" : "-_";
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

/// Whether `text` is a path parameter whose slashes the caller sent as `%2F`.
bool came_as_one_segment(std::string text, const message& subject) {
  const auto& origin = subject.meta.origin();
  if (text.find('/') == std::string::npos || !origin || !origin->request) return false;
  const auto& params = origin->request->path_params;
  if (std::ranges::find(params, text, &named_values::value_type::second) == params.end())
    return false;
  std::ranges::replace(text, '/', encoded_slash);
  const auto sent = path_with_encoded_slashes(origin->request->target);
  return sent && find_text(*sent, text) != std::string_view::npos;
}

tl::unexpected<error> unsafe_value(const char* what) {
  return fail(fault::invalid, std::string{"a value cannot go into the upstream's URL: "} + what);
}

}  // namespace

auto url_template::nothing_known() -> std::shared_ptr<const known_parts> {
  static const auto none = std::make_shared<const known_parts>();
  return none;
}

result<url_template> url_template::make(bloblang::interpolation pattern) {
  url_template made;
  made.pattern_ = std::move(pattern);
  const auto all = made.pattern_.parts();
  const auto first = all.empty() ? "" : all.front().literal();
  if (!first) return made;
  if (all.size() > 1) {
    const auto where = url_section_at(*first, all.subspan(2));
    if (where == url_section::host ||
        (where == url_section::start && (first->starts_with("http") || first->starts_with("h2c"))))
      return made;
  }
  auto parsed = net::parse_url(*first);
  if (!parsed) return fail(parsed.error());
  known_parts known{parsed->server};
  if (all.size() == 1) known.constant = std::move(*parsed);
  const auto name = known.constant ? "URL " + std::string{*first} : known.fixed_origin->base_url();
  made.known_ = shared_by_name<known_parts>(name, known);
  return made;
}

result<net::url> url_template::expand(const batch& messages, std::size_t index) const {
  if (known_->constant) return *known_->constant;
  std::string text;
  bool computed_path = false;
  for (auto rest = pattern_.parts(); !rest.empty();) {
    const auto& part = rest.front();
    rest = rest.subspan(1);
    auto piece = part.evaluate(messages, index);
    if (!piece) return fail(std::move(piece.error()));
    const auto where = part.literal() ? url_section::start : url_section_at(text, rest);
    if (where == url_section::host && !stays_in_host(*piece, text, rest)) {
      return unsafe_value("it is not part of a host's name");
    }
    if (where == url_section::after_host && !piece->starts_with('/')) {
      if (!piece->empty()) return unsafe_value("it would change the host");
      if (!rest.empty() && rest.front().literal().value_or("").find_first_of("/?") != 0)
        text += '/';
    }
    const bool in_path = where == url_section::path || where == url_section::after_host;
    computed_path |= in_path;
    if (!part.url_escaped() && in_path) {
      const bool one_segment =
          where == url_section::path && came_as_one_segment(*piece, messages[index]);
      *piece = percent_encode(*piece, one_segment ? ":@,+=" : "/:@,+=");
    }
    if (!part.url_escaped() && where == url_section::query) *piece = percent_encode(*piece);
    text += *piece;
  }

  auto parsed = net::parse_url(text);
  if (!parsed) return fail(fault::processing, parsed.error().summary);
  if (computed_path) {
    const auto path = percent_decode(parsed->target.substr(0, parsed->target.find('?')));
    if (!path || net::has_dot_segment(*path)) return unsafe_value("it adds a . or .. segment");
  }
  return parsed;
}

result<std::string> path_template::expand(const batch& messages, std::size_t index) const {
  auto whole = below_host.expand(messages, index);
  if (!whole) return fail(std::move(whole.error()));
  return std::move(whole->target);
}

}  // namespace eddy::http

namespace eddy::config {

value_type codec<http::url_template>::type() { return codec<bloblang::interpolation>::type(); }

bool codec<http::url_template>::read(const node& source, http::url_template& out, context& ctx) {
  bloblang::interpolation pattern;
  if (!config::read(source, pattern, ctx)) return false;
  auto made = http::url_template::make(std::move(pattern));
  if (!made) {
    ctx.error(source, made.error().summary + ", as in http://localhost:8080/orders");
    return false;
  }
  out = std::move(*made);
  return true;
}

value_type codec<http::path_template>::type() { return codec<bloblang::interpolation>::type(); }

bool codec<http::path_template>::read(const node& source, http::path_template& out, context& ctx) {
  // The first reading reports errors at their places in the text as it was written.
  bloblang::interpolation checked;
  if (!config::read(source, checked, ctx)) return false;
  for (const auto& part : checked.parts()) {
    if (part.literal().value_or("").find_first_of("{#") == std::string_view::npos) continue;
    return ctx.mismatch(source, "a path without { or #",
                        "write a parameter as ${! path_param(\"id\") }");
  }
  if (!source.text.starts_with('/') && !source.text.starts_with("${!")) {
    return ctx.mismatch(source, "a path", "start it with /");
  }
  auto whole = source;
  whole.text.insert(0, "http://host");
  return config::read(whole, out.below_host, ctx);
}

}  // namespace eddy::config
