#include <algorithm>

#include "app/archive/source.hpp"
#include "core/base/text.hpp"
#include "plugins/lib/archive/record.hpp"
#include "plugins/lib/kafka/franz_fields.hpp"
#include "plugins/lib/kafka/topic_scan.hpp"
#include "plugins/lib/kafka/topics.hpp"

namespace eddy::app {
namespace {

class topic_source final : public source {
 public:
  topic_source(const kafka::connection_fields& cluster, const std::string& topic,
               const source_options& how)
      : name_{"topic " + topic},
        scan_{cluster.properties(), topic, start_of(how), how.follows},
        follows_{how.follows} {
    if (!how.max_delay || how.wanted.last == archive::time_span::all().last) return;
    ends_after_ =
        how.wanted.last + std::chrono::ceil<std::chrono::milliseconds>(*how.max_delay).count();
  }

  std::optional<chunk> next() override {
    chunk made{.place = name_};
    while (made.lines.size() < chunk::full_size) {
      const auto one = scan_.next();
      if (!one) break;
      if (is_past_the_end(*one)) {
        scan_.end_partition();
        continue;
      }
      const auto start = std::ssize(made.lines);
      made.lines += one->bytes;
      std::replace(made.lines.begin() + start, made.lines.end(), '\n', ' ');
      made.lines += '\n';
    }
    made.progress = scan_.progress();
    return made.lines.empty() ? std::nullopt : std::optional{std::move(made)};
  }

  bool may_grow() const override { return follows_; }

 private:
  /// A record reaches Kafka after its own time, so none that is wanted has an earlier timestamp.
  static std::optional<std::int64_t> start_of(const source_options& how) {
    if (how.starts_at_end) return kafka::topic_scan::from_end;
    return how.wanted.first > 0 ? std::optional{how.wanted.first} : std::nullopt;
  }

  /// The record's own time decides, since a whole backlog may have come late.
  bool is_past_the_end(const kafka::topic_scan::fetched& one) const {
    if (!ends_after_ || one.timestamp_ms <= *ends_after_) return false;
    const auto found = archive::record::parse(one.bytes);
    return found && found->time() > *ends_after_;
  }

  std::string name_;
  kafka::topic_scan scan_;
  bool follows_;
  std::optional<std::int64_t> ends_after_;
};

void find_kafka_fields(const config::node& tree, std::vector<const config::node*>& found) {
  const bool named = tree.key == "kafka" || tree.key == "kafka_franz" || tree.key == "redpanda";
  if (named && tree.is_map()) found.push_back(&tree);
  for (const auto& child : tree.children) find_kafka_fields(child, found);
}

/// Returns the fields of the `kafka` component that writes the topic, or else of the first one.
const config::node* kafka_fields_for(const config::node& root, const std::string& topic) {
  std::vector<const config::node*> all;
  find_kafka_fields(root, all);
  const auto writer = std::ranges::find_if(all, [&](const config::node* fields) {
    return fields->find("topic") != nullptr && fields->find("topic")->text == topic;
  });
  if (writer != all.end()) return *writer;
  return all.empty() ? nullptr : all.front();
}

void read_security(const run_options& flags, const std::string& topic,
                   kafka::connection_fields& cluster) {
  // The rest of the config may need variables that are not set here.
  auto loading = flags.loading;
  loading.skip_env_var_check = true;
  config::diagnostics problems{flags.config_path};
  const auto root = config::load_file(flags.config_path, loading, problems);
  const auto* fields = root ? kafka_fields_for(*root, topic) : nullptr;
  const auto read = [&](std::string_view key, auto& out) {
    const auto* entry = fields->find(key);
    if (entry == nullptr) return;
    auto inside = config::context{problems}.child(fields->key).child(key);
    if (config::read(*entry, out, inside) || problems.has_errors()) return;
    inside.error(*entry, "it needs an environment variable that is not set");
  };
  if (fields != nullptr) {
    read("client_id", cluster.client_id);
    read("tls", cluster.tls);
    std::vector<kafka::franz_sasl> listed;
    fields->key == "kafka" ? read("sasl", cluster.sasl) : read("sasl", listed);
    if (!listed.empty()) cluster.sasl = {listed.front()};
  }
  if (problems.has_errors()) {
    auto text = problems.to_string();
    text.pop_back();
    throw std::runtime_error{text};
  }
  if (fields == nullptr) throw std::runtime_error{flags.config_path + " has no `kafka` fields"};
}

}  // namespace

std::optional<kafka_url> kafka_url::parse(std::string_view text) {
  constexpr std::string_view scheme = "kafka://";
  if (!equal_ignoring_case(take_front(text, scheme.size()), scheme)) return std::nullopt;
  kafka_url url{std::string{take_front(text, text.find('/'))}};
  take_front(text, 1);
  url.topic = text;
  if (url.brokers.find('@') != std::string::npos ||
      kafka::connection_fields{{url.brokers}}.check_addresses() ||
      !kafka::is_topic_name(url.topic)) {
    throw std::invalid_argument{"write a topic as kafka://HOST:PORT/TOPIC"};
  }
  return url;
}

std::unique_ptr<source> open_topic(const kafka::connection_fields& cluster,
                                   const std::string& topic, const source_options& how) {
  return std::make_unique<topic_source>(cluster, topic, how);
}

std::unique_ptr<source> open_topic(const kafka_url& url, const source_options& how,
                                   const run_options& flags) {
  kafka::connection_fields cluster{.addresses = {url.brokers}, .client_id = "eddy"};
  if (!flags.config_path.empty()) read_security(flags, url.topic, cluster);
  return open_topic(cluster, url.topic, how);
}

}  // namespace eddy::app
