#include <set>

#include <fmt/core.h>

#include "app/admin/handlers.hpp"
#include "app/admin/pipeline_view.hpp"
#include "app/admin/worker.hpp"
#include "app/archive/search.hpp"
#include "app/unix_time.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/runtime/graph_check.hpp"
#include "plugins/lib/archive/folder_writer.hpp"
#include "plugins/lib/kafka/record_output.hpp"
#include "plugins/lib/tap/tap_output.hpp"

namespace eddy::app {
namespace {

/// A folder or a topic that a running config writes records to.
struct known_archive {
  std::string id;
  std::string pipeline;
  std::string type;
  std::string name;
  searchable_archive contents;
  std::shared_ptr<const config::secret_values> secrets;
};

searchable_archive folder_archive(const std::string& directory) {
  const auto open = [directory](const source_options& how) {
    const auto segments = archive::list_folder(directory).segments;
    return open_segments({}, {segments.begin(), segments.end()}, {}, how);
  };
  return {open, std::chrono::seconds{1}};
}

searchable_archive topic_archive(const kafka::connection_fields& cluster, std::string topic) {
  const auto open = [cluster, topic = std::move(topic)](const source_options& how) {
    return open_topic(cluster, topic, how);
  };
  return {open, std::chrono::minutes{1}};
}

/// Finds each place once, however many routes write to it.
class archive_finder {
 public:
  void add_all(const pipeline_view& pipeline) {
    plugin::visit_graph(pipeline.plan, [&](const plugin::graph_node& node) {
      if (const auto* tap = node.as<tap::archive_settings>()) add_within(tap->archive, pipeline);
    });
  }

  std::vector<known_archive> found;

 private:
  void add_within(const plugin::output_plan& plan, const pipeline_view& pipeline) {
    const auto& owner = pipeline.context->name;
    const auto add = [&](std::string_view server, std::string_view name, const auto& describe) {
      if (!places_.insert(concatenate({owner, "\n", server, "\n", name})).second) return;
      found.push_back({owner + '/' + plan.id.path, owner, plan.id.type, pipeline.shown(name),
                       describe(), pipeline.secrets});
    };
    const auto* output = plan.prototype.get();
    if (const auto* folder = dynamic_cast<const archive::folder_fields*>(output)) {
      add({}, folder->directory, [&] { return folder_archive(folder->directory); });
    }
    const auto* producer = dynamic_cast<const kafka::record_output*>(output);
    if (const auto topic = producer != nullptr ? producer->topic.constant() : std::nullopt) {
      add(producer->addresses.front(), *topic,
          [&] { return topic_archive(*producer, std::string{*topic}); });
    }
    for (const auto* child : output->children()) add_within(*child, pipeline);
  }

  std::set<std::string> places_;
};

filter filter_of(const admin_call& call) {
  const auto list = [&](std::string_view name) {
    const auto text = call.query(name);
    const auto items = split_list(text, ',');
    return std::vector<std::string>{items.begin(), items.end()};
  };
  filter_flags flags{.since = call.query("since"),
                     .until = call.query("until"),
                     .statuses = list("status"),
                     .methods = list("method"),
                     .where = call.query("where"),
                     .id = call.query("id"),
                     .sandboxed = true};
  if (auto path = call.query("path"); !path.empty()) flags.paths.push_back(std::move(path));
  try {
    return filter{flags};
  } catch (const std::invalid_argument& wrong) {
    // The message starts with the flag, which is the parameter with two dashes.
    const std::string reason = wrong.what();
    throw admin_error{admin_error::bad_request, reason.substr(reason.find_first_not_of('-'))};
  }
}

record_position position_in(const std::string& cursor) {
  record_position now{unix_milliseconds() + 1};
  if (cursor.empty()) return now;
  const auto dash = cursor.find('-');
  const auto time = number_from<std::int64_t>(std::string_view{cursor}.substr(0, dash));
  if (time && dash != std::string::npos) return std::min(now, {*time, cursor.substr(dash + 1)});
  throw admin_error{admin_error::bad_request, "cursor: expected the `next` of a page"};
}

value search_archive(const std::vector<known_archive>& archives, const admin_call& call) {
  const auto id = call.query("archive");
  const auto chosen =
      id.empty() ? archives.begin() : std::ranges::find(archives, id, &known_archive::id);
  if (chosen == archives.end()) {
    throw admin_error{admin_error::not_found, "the running config writes to no such archive"};
  }
  const auto wanted = filter_of(call);
  const auto before = position_in(call.query("cursor"));
  const auto limit = call.limit(50, 200);
  search_page page;
  try {
    page = search_newest_first(chosen->contents, wanted, before, limit);
  } catch (const std::runtime_error& cause) {
    throw admin_error{admin_error::bad_gateway, chosen->secrets->redact(cause.what())};
  }
  value::array records;
  for (const auto& one : page.records) records.push_back(one.document());
  const auto& next = page.next;
  return value::object{{"records", std::move(records)},
                       {"next", next ? value{fmt::format("{}-{}", next->time, next->id)} : value{}},
                       {"searched_to", next ? value{timestamp_of(next->time)} : value{}},
                       {"skipped", page.skipped}};
}

class archive_calls {
 public:
  explicit archive_calls(const admin_host& host)
      : host_{host}, finder_{host.runner.loop()}, searcher_{host.runner.loop()} {}

  future<value> list(const admin_call& call) {
    auto finding = find(call);
    const auto archives = co_await finding;
    value::array all;
    for (const auto& one : archives) {
      all.emplace_back(value::object{
          {"id", one.id}, {"pipeline", one.pipeline}, {"type", one.type}, {"name", one.name}});
    }
    co_return value::object{{"archives", std::move(all)}};
  }

  future<value> search(const admin_call& call) {
    auto finding = find(call);
    const auto archives = co_await finding;
    auto searching = searcher_.run([&] { return search_archive(archives, call); });
    co_return co_await searching;
  }

 private:
  future<std::vector<known_archive>> find(const admin_call& call) {
    return finder_.run([pipelines = pipeline_view::of(host_.chosen(call.query("pipeline")))] {
      archive_finder finder;
      for (const auto& one : pipelines) finder.add_all(one);
      return std::move(finder.found);
    });
  }

  const admin_host& host_;
  admin_worker finder_;
  admin_worker searcher_;
};

}  // namespace

void add_archive_routes(admin_router& router, const admin_host& host) {
  const auto state = std::make_shared<archive_calls>(host);
  router.add("GET", "/v1/archives", std::bind_front(&archive_calls::list, state));
  router.add("GET", "/v1/archives/records", std::bind_front(&archive_calls::search, state));
}

}  // namespace eddy::app
