#include "core/base/regex.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <ctime>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/unicode.hpp"

namespace eddy::bloblang {
namespace {

/// Rewrites Go's `(?<name>...)` groups as `(?P<name>...)`, the only form that this RE2 knows.
std::string with_python_groups(std::string_view pattern) {
  static const RE2 piece{R"((?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?<\w|.)",
                         RE2::Latin1};
  if (pattern.find("(?<") == std::string_view::npos) return std::string{pattern};
  std::string respelled;
  re2::StringPiece next;
  for (; piece.Match(piece_of(pattern), 0, pattern.size(), RE2::ANCHOR_START, &next, 1);
       pattern.remove_prefix(next.size())) {
    const auto text = pattern.substr(0, next.size());
    respelled += text.starts_with("(?<") ? std::string{"(?P<"} + text[3] : std::string{text};
  }
  return respelled;
}

fallible<prepared_ptr> if_valid(const std::shared_ptr<const RE2>& regex) {
  if (regex->ok()) return regex;
  // What follows the colon quotes the pattern, which may have come from the message.
  return refusal("invalid regular expression: " +
                 regex->error().substr(0, regex->error().find(':')));
}

fallible<prepared_ptr> prepare_regex(const value& pattern) {
  return if_valid(std::make_shared<RE2>(with_python_groups(pattern.text()), RE2::Quiet));
}

/// Compiles a pattern that may come from the message. Caches the last one, since a loop tends to
/// repeat it.
fallible<prepared_ptr> prepare_dynamic_regex(const value& pattern, execution& run) {
  constexpr std::size_t max_memory = std::size_t{2} << 20U;
  constexpr std::size_t instruction_bytes = 8;
  constexpr std::size_t steps_to_set_up = 50;
  thread_local std::string last_pattern;
  thread_local std::shared_ptr<const RE2> last;
  if (last && last_pattern == pattern.text()) return if_valid(last);

  // Parsing is slow too. It is charged in advance, because nothing can interrupt it.
  run.spend(steps_to_set_up + pattern.text().size());
  RE2::Options options{RE2::Quiet};
  options.set_max_mem(max_memory);
  last = std::make_shared<RE2>(with_python_groups(pattern.text()), options);
  last_pattern = pattern.text();
  if (last->ok()) run.spend(static_cast<std::size_t>(last->ProgramSize()));
  if (last->error_code() == RE2::ErrorPatternTooLarge) run.spend(max_memory / instruction_bytes);
  return if_valid(last);
}

/// Charges for searches by their CPU time. A search may read all the rest of the text to find a
/// short match, and RE2 does not report how far it went.
class search_meter {
 public:
  void after_match(execution& run) {
    // Reading this clock is a system call, so it is done only once in a while.
    constexpr std::size_t matches_per_reading = 32;
    constexpr std::chrono::nanoseconds step{250};
    if (++matches_ % matches_per_reading != 0) return;
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    const auto now = std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
    if (matches_ > matches_per_reading) run.spend(static_cast<std::size_t>((now - read_) / step));
    read_ = now;
  }

 private:
  std::size_t matches_ = 0;
  std::chrono::nanoseconds read_{};
};

/// Steps through the matches of a call's pattern in its target.
class matcher {
 public:
  explicit matcher(const call& c)
      : run_{c.run()},
        regex_{c.prepared<RE2>(0)},
        text_{c.text()},
        groups_(static_cast<std::size_t>(regex_.NumberOfCapturingGroups()) + 1) {}

  /// As in Go, an empty match right after another one does not count.
  bool next() {
    while (from_ <= text_.size() &&
           regex_.Match(piece_of(text_), from_, text_.size(), RE2::UNANCHORED, groups_.data(),
                        static_cast<int>(groups_.size()))) {
      run_.spend(groups_.size());
      meter_.after_match(run_);
      const bool repeated = group(0).empty() && start() == previous_end_;
      previous_end_ = from_ = start() + group(0).size();
      if (group(0).empty()) {
        from_ += from_ < text_.size() ? first_character(text_.substr(from_)).text.size() : 1;
      }
      if (!repeated) return true;
    }
    return false;
  }

  std::size_t start() const { return static_cast<std::size_t>(groups_[0].data() - text_.data()); }

  /// Returns a group's text. Empty if there is no such group, or it took no part in the match.
  std::string_view group(std::size_t index) const {
    if (index >= groups_.size()) return {};
    return {groups_[index].data(), groups_[index].size()};
  }

  /// Returns a group's text by its name or its number.
  std::string_view group(std::string_view name) const {
    std::size_t index = 0;
    if (const auto read = std::from_chars(name.begin(), name.end(), index);
        read.ptr == name.end()) {
      return read.ec == std::errc{} ? group(index) : "";
    }
    const auto& named = regex_.NamedCapturingGroups();
    const auto found = named.find(std::string{name});
    return found == named.end() ? "" : group(static_cast<std::size_t>(found->second));
  }

  value whole() const { return group(0); }

  value as_array() const {
    array_builder all{run_, groups_.size()};
    for (std::size_t index = 0; index < groups_.size(); ++index) all.add(group(index));
    return all.finish();
  }

  value as_object() const {
    const auto& names = regex_.CapturingGroupNames();
    const auto texts = as_array();
    value::object all;
    for (int index = 0; const auto& text : texts.items()) {
      const auto name = names.find(index);
      all.emplace_back(name != names.end() ? name->second : std::to_string(index), text);
      ++index;
    }
    return all;
  }

 private:
  execution& run_;
  const RE2& regex_;
  std::string_view text_;
  std::vector<re2::StringPiece> groups_;
  std::size_t from_ = 0;
  std::optional<std::size_t> previous_end_;
  search_meter meter_;
};

template <value (matcher::*Describe)() const>
outcome find_all(call& c) {
  array_builder all{c.run()};
  for (matcher found{c}; found.next();) all.add((found.*Describe)());
  return all.finish();
}

/// Consumes the `name` or `{name}` after a dollar sign. Empty if neither is there.
std::string_view take_group_name(std::string_view& text) {
  const std::size_t brace = text.starts_with('{') ? 1 : 0;
  const auto in_name = [](char c) {
    return c == '_' || (static_cast<unsigned char>(c) < 0x80 && is_alphanumeric(c));
  };
  const std::string_view name{text.begin() + brace,
                              std::find_if_not(text.begin() + brace, text.end(), in_name)};
  if (name.empty() || (brace == 1 && !text.substr(name.size() + 1).starts_with('}'))) return {};
  text.remove_prefix(name.size() + (2 * brace));
  return name;
}

/// Appends a replacement, in which `$1`, `${1}` and `$name` are groups, and `$$` is a dollar sign.
void expand(const execution& run, std::string_view replacement, const matcher& found,
            std::string& out) {
  for (auto at = replacement.find('$'); at != std::string_view::npos; at = replacement.find('$')) {
    out += replacement.substr(0, at);
    replacement.remove_prefix(at + 1);
    if (const auto name = take_group_name(replacement); !name.empty()) {
      out += found.group(name);
      run.check_size(out.size());
    } else {
      out += '$';
      if (replacement.starts_with('$')) replacement.remove_prefix(1);
    }
  }
  out += replacement;
  run.check_size(out.size());
}

outcome replace_matches(call& c) {
  std::string replaced;
  std::size_t copied = 0;
  for (matcher found{c}; found.next();) {
    replaced += c.text().substr(copied, found.start() - copied);
    c.run().spend_on(c[1]);
    expand(c.run(), c.text(1), found, replaced);
    copied = found.start() + found.group(0).size();
  }
  return replaced.append(c.text().substr(copied));
}

builtin& regex_method(library& to, std::string_view name, std::string_view summary) {
  return to.method(name, type::text, summary)
      .takes({.name = "pattern",
              .accepts = type::text,
              .prepare = prepare_regex,
              .prepare_in_run = prepare_dynamic_regex});
}

}  // namespace

void add_regex(library& to) {
  to.topic("Regular expressions");
  regex_method(to, "re_match", "Whether the pattern matches anywhere.")
      .runs([](call& c) -> outcome { return partial_match(c.text(), c.prepared<RE2>(0)); });
  regex_method(to, "re_find_all", "Every match.").runs(find_all<&matcher::whole>);
  regex_method(to, "re_find_all_submatch", "For every match, an array of it and its groups.")
      .runs(find_all<&matcher::as_array>);
  regex_method(to, "re_find_object", "The first match's groups, by name or number.")
      .runs([](call& c) -> outcome {
        matcher found{c};
        return found.next() ? found.as_object() : value::object{};
      });
  regex_method(to, "re_find_all_object", "For every match, its groups by name or number.")
      .runs(find_all<&matcher::as_object>);
  regex_method(to, "re_replace_all", "With every match replaced. `$1` and `${name}` are groups.")
      .takes("value", type::text)
      .runs(replace_matches);
  to.alias("re_replace");
}

}  // namespace eddy::bloblang
