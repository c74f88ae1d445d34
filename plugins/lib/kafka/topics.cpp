#include "plugins/lib/kafka/topics.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::kafka {
namespace {

std::optional<std::int32_t> parse_partition(std::string_view text) {
  constexpr std::int32_t max_partitions = 100'000;
  const auto number = number_from<std::int32_t>(trim(text)).value_or(-1);
  return number >= 0 && number < max_partitions ? std::optional{number} : std::nullopt;
}

/// Returns what is wrong with `item`, if anything.
std::optional<std::string> add_item(topic_list& list, std::string_view item) {
  const auto colon = item.find(':');
  const std::string topic{trim(item.substr(0, colon))};
  if (!is_topic_name(topic)) return fmt::format("\"{}\": {}", item, topic_name_rule);
  if (colon == std::string_view::npos) {
    list.whole.insert(topic);
    return std::nullopt;
  }
  const auto range = item.substr(colon + 1);
  const auto dash = range.find('-');
  const auto first = parse_partition(range.substr(0, dash));
  const auto last =
      dash == std::string_view::npos ? first : parse_partition(range.substr(dash + 1));
  if (!first || !last || *last < *first) {
    return fmt::format("\"{0}\": write a partition as {1}:0, and a range as {1}:0-3", item, topic);
  }
  for (auto number = *first; number <= *last; ++number) list.partitions.insert({topic, number});
  return std::nullopt;
}

std::optional<std::string> add_items(topic_list& list, const std::vector<std::string>& items) {
  for (const auto& several : items) {
    for (const auto item : split_list(several, ',')) {
      if (auto problem = add_item(list, item)) return problem;
    }
  }
  if (list.whole.empty() != list.partitions.empty()) return std::nullopt;
  return list.whole.empty() ? "name at least one topic"
                            : "name either whole topics or partitions, not both";
}

}  // namespace

bool is_topic_name(std::string_view name) {
  constexpr std::size_t longest = 249;
  return !name.empty() && name.size() <= longest && name != "." && name != ".." &&
         std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
         });
}

bool topic_list::includes_topic(const std::string& topic) const {
  const auto first = partitions.lower_bound({topic, 0});
  return whole.contains(topic) || (first != partitions.end() && first->topic == topic);
}

}  // namespace eddy::kafka

namespace eddy::config {

value_type codec<kafka::topic_list>::type() { return codec<std::vector<std::string>>::type(); }

bool codec<kafka::topic_list>::read(const node& source, kafka::topic_list& out, context& ctx) {
  std::vector<std::string> items;
  if (!config::read(source, items, ctx)) return false;
  const auto problem = kafka::add_items(out, items);
  if (problem) ctx.error(source, *problem);
  return !problem;
}

}  // namespace eddy::config
