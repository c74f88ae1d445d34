#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "core/config/codec.hpp"

/// Topic names, and the `topics` field of a consumer.
namespace eddy::kafka {

bool is_topic_name(std::string_view name);

inline constexpr const char* topic_name_rule =
    "a topic's name is up to 249 letters, digits, dots, dashes and underscores";

struct partition_name {
  std::string topic;
  std::int32_t number = 0;

  std::strong_ordering operator<=>(const partition_name&) const = default;
};

/// What a consumer reads: either whole topics or single partitions.
struct topic_list {
  std::set<std::string> whole;
  std::set<partition_name> partitions;

  /// Whether the list has the topic or any of its partitions.
  bool includes_topic(const std::string& topic) const;
};

}  // namespace eddy::kafka

/// A list of `topic`, `topic:0` or `topic:0-3`. An item may hold several, with commas between.
template <>
struct eddy::config::codec<eddy::kafka::topic_list> {
  static value_type type();
  static bool read(const node& source, kafka::topic_list& out, context& ctx);
};
