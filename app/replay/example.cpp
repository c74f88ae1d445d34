#include "app/replay/example.hpp"

#include <algorithm>
#include <deque>

#include "app/archive/terminal.hpp"
#include "core/base/text.hpp"
#include "core/redaction/redactor.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

using value_set = std::set<const value*>;

value as_shown(const value& content, const value_set& withheld) {
  if (withheld.contains(&content)) return redaction::mask_text;
  if (withheld.empty()) return content;
  value::array items;
  for (const auto& item : content.items()) items.push_back(as_shown(item, withheld));
  if (!items.empty()) return items;
  value::object members;
  for (const auto& member : content.members())
    members.emplace_back(member.key(), as_shown(member.content, withheld));
  return members.empty() ? content : value{std::move(members)};
}

/// Indents a document, and keeps only the lines around one value in it.
class excerpt {
 public:
  /// `marked` may be null, for a field that is absent.
  excerpt(const value& document, const value* centre, const value* marked,
          const value_set& withheld)
      : centre_{centre}, marked_{marked}, withheld_{&withheld} {
    write(document, {}, 0, false);
  }

  std::vector<example::line> lines() && {
    if (cut_before_) lines_.push_front({"..."});
    if (lines_after_ > most_after) lines_.push_back({"..."});
    return {std::move_iterator{lines_.begin()}, std::move_iterator{lines_.end()}};
  }

 private:
  static constexpr std::size_t most_before = 12;
  static constexpr std::size_t most_after = 24;
  static constexpr std::size_t widest = 200;

  void write(const value& content, const std::string& label, std::size_t depth, bool marked) {
    if (lines_after_ > most_after) return;
    reached_ |= &content == centre_;
    marked |= &content == marked_;
    if (withheld_->contains(&content) || (content.items().empty() && content.members().empty())) {
      return add(depth, label + json::write(as_shown(content, *withheld_)), marked);
    }
    add(depth, label + (content.is_array() ? '[' : '{'), marked);
    for (const auto& item : content.items()) write(item, {}, depth + 1, marked);
    for (const auto& member : content.members()) {
      write(member.content, json::write(member.name()) + ": ", depth + 1, marked);
    }
    add(depth, content.is_array() ? "]" : "}", marked);
  }

  void add(std::size_t depth, const std::string& text, bool marked) {
    if (reached_ && ++lines_after_ > most_after) return;
    lines_.push_back(
        {one_line(std::string(2 * std::min<std::size_t>(depth, 20), ' ') + text, widest), marked});
    if (reached_ || lines_.size() <= most_before) return;
    lines_.pop_front();
    cut_before_ = true;
  }

  const value* centre_;
  const value* marked_;
  const value_set* withheld_;
  std::deque<example::line> lines_;
  bool reached_ = false;
  bool cut_before_ = false;
  std::size_t lines_after_ = 0;
};

example::version version_of(const compare::reply& response, const value* field,
                            const value* vacancy, const value_set& withheld) {
  if (!response.responded) {
    const auto& cause = member_of(response.document, "error");
    return {one_line(cause.text(), 60), {{one_line(cause.text(), 200), true}}};
  }
  return {field != nullptr ? one_line(json::write(as_shown(*field, withheld)), 60) : "nothing",
          excerpt{response.document, field != nullptr ? field : vacancy, field, withheld}.lines()};
}

}  // namespace

example example_of(const archive::record& stored, const compare::trial& responses,
                   const compare::difference& place, const value_set& withheld) {
  return {one_line(stored.id(), 64),
          one_line(concatenate({stored.method(), " ", stored.target()}), 200),
          version_of(responses.expected, place.expected, place.vacancy, withheld),
          version_of(responses.actual, place.actual, place.vacancy, withheld)};
}

}  // namespace eddy::app
