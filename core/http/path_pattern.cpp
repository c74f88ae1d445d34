#include "core/http/path_pattern.hpp"

#include <stdexcept>

#include "core/base/lazy.hpp"
#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/http/path_readings.hpp"

namespace eddy {
namespace {

std::unique_ptr<const RE2> compile(const std::string& pattern) {
  RE2::Options options{RE2::Latin1};  // A decoded path can hold any bytes.
  options.set_log_errors(false);
  options.set_dot_nl(true);
  auto regex = std::make_unique<const RE2>(pattern, options);
  if (!regex->ok()) throw std::invalid_argument{"bad regular expression: " + regex->error()};
  return regex;
}

/// Compiles a case-insensitive pattern. If it is invalid, the result matches nothing.
std::unique_ptr<const RE2> compile_loosely(const std::string& pattern,
                                           RE2::Options::Encoding encoding) {
  RE2::Options options{RE2::Quiet};
  options.set_encoding(encoding);
  options.set_dot_nl(true);
  options.set_case_sensitive(false);
  return std::make_unique<const RE2>(pattern, options);
}

/// Returns the length of the `{...}` that `text` starts with. A regular expression may nest braces.
std::size_t braced_length(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return i + 1;
  }
  throw std::invalid_argument{"a { is never closed; write a parameter as {name}"};
}

/// Whether a parameter's regular expression surely matches no slash.
bool stays_in_segment(std::string_view regex) {
  static const RE2 simple{
      R"(\[\^/\][+*]|(?:\[(?:\w-\w|\w|\\[dw])+-?\]|\\[dw.]|[\w|()+*?-]|\{[\d,]+\})+)"};
  return full_match(regex, simple);
}

}  // namespace

/// Each is compiled at first use, since it takes kilobytes and many routes are idle.
struct path_pattern::regexes {
  struct loose_pair {
    std::unique_ptr<const RE2> bytes;
    /// Folds Unicode case, but cannot match invalid UTF-8.
    std::unique_ptr<const RE2> utf8;
  };

  std::string pattern;
  lazy<std::unique_ptr<const RE2>> exact;
  lazy<loose_pair> loose;
};

path_pattern::path_pattern(std::string text) : text_{std::move(text)} {
  if (!text_.starts_with('/')) throw std::invalid_argument{"must start with /, as in /" + text_};
  std::string pattern;
  int group = 1;
  for (std::string_view rest = text_; !rest.empty();) {
    const auto literal = rest.substr(0, rest.find('{'));
    if (literal.find_first_of("?}") != std::string_view::npos ||
        literal.find("//") != std::string_view::npos) {
      throw std::invalid_argument{"would never match; leave out any query, // and stray }"};
    }
    pattern += RE2::QuoteMeta(piece_of(literal));
    literal_length_ += literal.size();
    shape_ += literal;
    rest.remove_prefix(literal.size());
    if (rest.empty()) break;

    const auto inside = rest.substr(1, braced_length(rest) - 2);
    rest.remove_prefix(inside.size() + 2);
    const auto name = inside.substr(0, inside.find(':'));
    if (name.empty()) throw std::invalid_argument{"a parameter needs a name, as in {id}"};
    const std::string own{name == inside ? "[^/]+" : inside.substr(name.size() + 1)};
    params_.emplace_back(name, group);
    group += 1 + (name == inside ? 0 : compile(own)->NumberOfCapturingGroups());
    shape_ += '{' + own + '}';
    pattern += '(' + own + ')';
  }
  // Parts that are valid alone may still be too large together.
  if (!params_.empty()) compile(pattern);
  regexes_ = std::make_shared<const regexes>(std::move(pattern));
}

path_pattern::outline path_pattern::segments() const {
  outline found;
  std::string_view rest = shape_;
  while (rest.size() > 1) {
    rest.remove_prefix(1);
    std::optional<std::string> segment{take_front(rest, rest.find_first_of("/{"))};
    while (rest.starts_with('{')) {
      const auto braced = take_front(rest, braced_length(rest));
      if (!stays_in_segment(braced.substr(1, braced.size() - 2))) {
        found.open_ended = true;
        return found;
      }
      take_front(rest, rest.find_first_of("/{"));
      segment.reset();
    }
    found.segments.push_back(std::move(segment));
  }
  found.open_ended = is_prefix();
  return found;
}

bool path_pattern::match(std::string_view path, named_values& params) const {
  if (params_.empty()) return is_prefix() ? path.starts_with(text_) : path == text_;
  // Lint tries some paths on every route, which must not compile them all.
  const auto prefix = std::string_view{text_}.substr(0, literal_prefix_length());
  if (path.size() < literal_length_ || !path.starts_with(prefix)) return false;
  std::vector<re2::StringPiece> groups(params_.back().second + 1);
  const auto anchor = is_prefix() ? RE2::ANCHOR_START : RE2::ANCHOR_BOTH;
  const auto& regex = regexes_->exact.get([this] { return compile(regexes_->pattern); });
  if (!regex->Match(piece_of(path), 0, path.size(), anchor, groups.data(),
                    static_cast<int>(groups.size()))) {
    return false;
  }
  for (const auto& [name, group] : params_) {
    std::ranges::replace(params.emplace_back(name, std::string{groups[group]}).second,
                         encoded_slash, '/');
  }
  return true;
}

std::vector<std::string_view> path_pattern::param_names() const {
  std::vector<std::string_view> names;
  names.reserve(params_.size());
  for (const auto& [name, group] : params_) names.emplace_back(name);
  return names;
}

bool path_pattern::match_loosely(std::string_view path) const {
  const bool ascii = is_ascii(path);
  // Most paths differ early, and comparing costs far less than a regular expression.
  const auto stem = std::string_view{text_}.substr(0, literal_prefix_length() - 1);
  if (ascii && is_ascii(stem) && !equal_ignoring_case(path.substr(0, stem.size()), stem)) {
    return false;
  }
  const auto& loose = regexes_->loose.get([this] {
    auto pattern = regexes_->pattern;
    // The pattern of a prefix ends with its slash, which becomes optional.
    if (is_prefix()) pattern.resize(pattern.size() - RE2::QuoteMeta("/").size());
    pattern += is_prefix() ? "(?:/.*)?" : "/?";
    return regexes::loose_pair{compile_loosely(pattern, RE2::Options::EncodingLatin1),
                               compile_loosely(pattern, RE2::Options::EncodingUTF8)};
  });
  return full_match(path, *loose.bytes) || full_match(path, *loose.utf8);
}

std::tuple<std::ptrdiff_t, bool, std::ptrdiff_t, std::size_t> path_pattern::rank() const {
  return {-static_cast<std::ptrdiff_t>(literal_prefix_length()), is_prefix(),
          -static_cast<std::ptrdiff_t>(literal_length_), params_.size()};
}

config::value_type config::codec<path_pattern>::type() { return codec<std::string>::type(); }

bool config::codec<path_pattern>::read(const node& source, path_pattern& out, context& ctx) {
  auto text = out.text();
  if (!config::read(source, text, ctx)) return false;
  try {
    out = path_pattern{std::move(text)};
    return true;
  } catch (const std::invalid_argument& wrong) {
    ctx.error(source, wrong.what());
    return false;
  }
}

std::string config::codec<path_pattern>::print(const path_pattern& value,
                                               const constraints& rules) {
  return config::print(value.text(), rules);
}

}  // namespace eddy
