#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "bloblang/path.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/workflow_plan.hpp"

namespace eddy::processors {
namespace {

/// What became of each branch for one message.
struct workflow_record {
  /// Whether the message was errored already, and so takes no branch and gets no record.
  bool left_out = false;
  /// The record that the document already had.
  value previous;
  bool obeys_previous = false;
  std::set<std::string_view> succeeded;
  std::set<std::string_view> skipped;
  std::map<std::string_view, std::shared_ptr<const error>> failed;

  bool rules_out(std::string_view name) const {
    if (!obeys_previous) return false;
    const auto items = [&](std::string_view key) {
      const auto* list = previous.find(key);
      return list != nullptr ? list->items() : std::span<const value>{};
    };
    const auto lists = [&](std::string_view key) {
      return std::ranges::any_of(items(key), [&](const value& one) { return one.text() == name; });
    };
    return lists("succeeded") || lists("skipped") || (!items("apply").empty() && !lists("apply"));
  }

  value to_value() const {
    value all{value::object{}};
    if (!succeeded.empty()) all.set("succeeded", value::array{succeeded.begin(), succeeded.end()});
    if (!skipped.empty()) all.set("skipped", value::array{skipped.begin(), skipped.end()});
    value::object reasons;
    for (const auto& [name, cause] : failed) reasons.emplace_back(name, cause->reason());
    if (!reasons.empty()) all.set("failed", std::move(reasons));
    if (!previous.is_null()) all.set("previous", previous);
    return all;
  }
};

struct workflow_processor final : plugin::processor, evaluation::workflow_plan {
  std::string meta_path = "meta.workflow";
  bool trust_callers = false;

  static void describe(plugin::spec<workflow_processor>& spec) {
    using self = workflow_processor;
    spec.name("workflow")
        .summary(
            "Runs [several branches](processing.md#workflows) on each message, those that do not "
            "depend on each other at the same time.");
    spec.include<evaluation::workflow_plan>();
    spec.field("meta_path", &self::meta_path,
               "Where in the document to record which branches succeeded, were skipped or failed. "
               "If it is empty, a failed branch marks the message as errored instead.");
    spec.field("trust_callers", &self::trust_callers,
               "Lets a record at `meta_path` skip branches in a message from an HTTP caller too. "
               "The caller may have written that record.");
    spec.require("meta_path", "is too deep",
                 [](const self& w) { return bloblang::split_path(w.meta_path).has_value(); });
    spec.example(
        {.config =
             "branches:\n"
             "  double: {request_map: root = this.sum, result_map: root.twice = this,\n"
             "           processors: [{mapping: root = this * 2}]}\n"
             "  add: {result_map: root.sum = this, processors: [{mapping: root = this.a + 1}]}",
         .input = R"({"a":1})",
         .output =
             R"({"a":1,"meta":{"workflow":{"succeeded":["add","double"]}},"sum":2,"twice":4})"});
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    if (!meta_path.empty()) record_path_ = bloblang::split_path(meta_path).value();
  }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  std::vector<plugin::nesting> nested() const override {
    std::vector<plugin::nesting> all;
    for (const auto& tier : tiers_) {
      for (const auto& one : tier) all.push_back({&one.second.steps, true});
    }
    return all;
  }

  void open(const plugin::host& here) override {
    for (auto& tier : tiers_) {
      for (auto& one : tier) one.second.steps.open(here);
    }
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    std::vector<workflow_record> records(messages.size());
    const auto begin = [&](std::size_t i) { records[i] = first_record(messages[i]); };
    auto reading = evaluation::evaluate_each(here.loop, heavy(messages), messages.size(), begin);
    co_await reading;
    for (const auto& tier : tiers_) {
      auto running = run_tier(tier, job, records, here);
      auto ran = co_await running;
      if (!ran) co_return ran;
    }
    const auto end = [&](std::size_t i) {
      if (!records[i].left_out) conclude(messages[i], records[i], here);
    };
    auto writing = evaluation::evaluate_each(here.loop, heavy(messages), messages.size(), end);
    co_await writing;
    co_return result<void>{};
  }

 private:
  workflow_record first_record(const message& one) const {
    workflow_record made{.left_out = has_unhandled_error(one)};
    if (made.left_out || record_path_.empty()) return made;
    if (const auto document = one.json())
      made.previous = bloblang::get_at(**document, record_path_);
    // A caller must not choose which checks its own request passes.
    const auto& origin = *one.meta.origin();
    made.obeys_previous = trust_callers || !(origin.request || origin.unordered());
    return made;
  }

  static future<result<void>> run_tier(const std::vector<evaluation::named_branch>& tier,
                                       delivery& job, std::vector<workflow_record>& records,
                                       const plugin::host& here) {
    // Each branch marks its failures on a copy, so that they do not stop the other branches.
    std::deque<delivery> copies;
    std::vector<future<result<evaluation::branch::results>>> running;
    for (const auto& [name, one] : tier) {
      std::vector<bool> skipped;
      skipped.reserve(records.size());
      for (const auto& record : records) skipped.push_back(record.rules_out(name));
      running.push_back(one.run(copies.emplace_back(job.origin, job.messages), skipped, here));
    }
    std::vector<result<evaluation::branch::results>> results;
    for (auto& one : running) {
      auto made = co_await one;
      results.push_back(std::move(made));
    }
    for (std::size_t n = 0; n < tier.size(); ++n) {
      if (!results[n]) co_return fail(std::move(results[n].error()));
      const auto before = job.messages;
      auto merging = tier[n].second.merge(*results[n], job, here);
      auto merged = co_await merging;
      if (!merged) co_return merged;
      for (std::size_t i = 0; i < records.size(); ++i) {
        const bool took = std::ranges::binary_search(results[n]->sources, i);
        note(records[i], tier[n].first, took, before[i], copies[n].messages[i], job.messages[i]);
      }
    }
    co_return result<void>{};
  }

  /// Records how one branch ended. `run` and `merged` are `before` as its two steps left it.
  static void note(workflow_record& record, std::string_view name, bool took, const message& before,
                   const message& run, message& merged) {
    if (run.error != before.error) {
      record.failed.emplace(name, run.error);
      merged.meta.withhold_like(run.meta);
    } else if (merged.error && merged.error != before.error) {
      record.failed.emplace(name, merged.error);
    } else {
      (took ? record.succeeded : record.skipped).insert(name);
    }
    merged.error = before.error;
    merged.error_routed = before.error_routed;
  }

  void conclude(message& one, const workflow_record& record, const plugin::host& here) const {
    if (record_path_.empty()) {
      if (record.failed.empty()) return;
      const auto& [name, cause] = *record.failed.begin();
      one.error = std::make_shared<const error>(
          evaluation::with_context("the branch " + std::string{name} + " failed", *cause));
      one.error_routed = false;
      return;
    }
    const auto parsed = one.json();
    auto document = parsed ? **parsed : value{};
    if (!parsed) {
      plugin::set_error(one, parsed.error(), here);
    } else if (!document.is_object() ||
               !bloblang::set_at(document, record_path_, record.to_value())) {
      plugin::set_error(
          one,
          {fault::invalid, "the workflow's record needs an object at each step to " + meta_path},
          here);
    } else {
      one.set_json(std::move(document));
    }
  }

  bloblang::path record_path_;
};

}  // namespace

void add_workflow(plugin::registry& registry) { registry.add<workflow_processor>(); }

}  // namespace eddy::processors
