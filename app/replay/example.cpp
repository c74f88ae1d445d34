#include "app/replay/example.hpp"

#include <algorithm>
#include <deque>

#include "app/archive/terminal.hpp"
#include "core/base/text.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

/// Indents a document, and keeps only the lines around one value in it.
class excerpt {
 public:
  /// `marked` may be null, for a field that is absent.
  excerpt(const value& document, const value* centre, const value* marked)
      : centre_{centre}, marked_{marked} {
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
    if (content.items().empty() && content.members().empty()) {
      return add(depth, label + json::write(content), marked);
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
  std::deque<example::line> lines_;
  bool reached_ = false;
  bool cut_before_ = false;
  std::size_t lines_after_ = 0;
};

example::version version_of(const compare::reply& response, const value* field,
                            const value* vacancy) {
  if (!response.responded) {
    const auto& cause = member_of(response.document, "error");
    return {one_line(cause.text(), 60), {{one_line(cause.text(), 200), true}}};
  }
  return {field != nullptr ? one_line(json::write(*field), 60) : "nothing",
          excerpt{response.document, field != nullptr ? field : vacancy, field}.lines()};
}

}  // namespace

example example_of(const archive::record& stored, const compare::trial& responses,
                   const compare::difference& place) {
  return {one_line(stored.id(), 64),
          one_line(concatenate({stored.method(), " ", stored.target()}), 200),
          version_of(responses.expected, place.expected, place.vacancy),
          version_of(responses.actual, place.actual, place.vacancy)};
}

}  // namespace eddy::app
