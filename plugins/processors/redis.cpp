#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/arguments.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/redis/client.hpp"

namespace eddy::processors {
namespace {

/// Messages share a connection, so none may hold it up or change its state.
constexpr auto connection_commands = std::to_array<std::string_view>(
    {"auth",      "blmove",       "blmpop",   "blpop",       "brpop",   "brpoplpush",
     "bzmpop",    "bzpopmax",     "bzpopmin", "client",      "discard", "exec",
     "hello",     "monitor",      "multi",    "psubscribe",  "psync",   "punsubscribe",
     "quit",      "replconf",     "reset",    "script",      "select",  "ssubscribe",
     "subscribe", "sunsubscribe", "sync",     "unsubscribe", "unwatch", "wait",
     "waitaof",   "watch"});
constexpr const char* holds_connection =
    "this command would block or change a connection that all messages share";

bool is_connection_command(std::string_view name) {
  return std::ranges::count(connection_commands, ascii_lower(name)) != 0;
}

/// Whether it is an XREAD or XREADGROUP with BLOCK.
bool is_blocking_read(std::string_view name, std::span<const value> arguments) {
  if (!ascii_lower(name).starts_with("xread")) return false;
  for (const auto& one : arguments) {
    if (equal_ignoring_case(one.text(), "streams")) break;
    if (equal_ignoring_case(one.text(), "block")) return true;
  }
  return false;
}

struct redis_processor final : plugin::processor, redis::client_settings {
  bloblang::interpolation command;
  bloblang::mapping args_mapping;
  std::uint32_t retries = 3;
  duration retry_period = std::chrono::milliseconds{500};

  static void describe(plugin::spec<redis_processor>& spec) {
    using self = redis_processor;
    spec.name("redis").summary(
        "Runs a [Redis](redis.md#the-processor) command for each message, and replaces its body "
        "with the reply, as JSON. If the command fails or returns nil, the message keeps its body "
        "and is marked as errored.");
    spec.include<redis::client_settings>();
    spec.field("command", &self::command, "The command's name, such as `incrby`.")
        .required()
        .not_empty();
    spec.field("args_mapping", &self::args_mapping, "A mapping to the array of its arguments.");
    spec.field("retries", &self::retries,
               "How often to try again while Redis is down. A command that may have run is not "
               "sent again.");
    spec.field("retry_period", &self::retry_period, "The gap between tries.").min(duration{});
    spec.unsupported({"operator", "key"});
    spec.require("command", holds_connection, [](const self& s) {
      return !is_connection_command(s.command.constant().value_or(""));
    });
  }

  plugin::processor_traits traits() const override {
    return {.waits = true, .per_message = true, .needs_one_service = true};
  }

  bool reads_body() const { return command.reads_body() || args_mapping.reads_body(); }

  void open(const plugin::host& here) override {
    const std::lock_guard lock{shared->mutex};
    if (!shared->server)
      shared->server = std::make_shared<redis::client>(*this, here.self, here.pipeline);
    server = shared->server;
  }

  bool service_is_down() const override {
    const std::lock_guard lock{shared->mutex};
    return shared->server && shared->server->is_down();
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    std::vector<redis::command> requests;
    std::vector<message*> subjects;
    const auto add_request = [&](std::size_t i) {
      if (has_unhandled_error(messages[i])) return;
      auto request = request_for(messages, i);
      if (!request) return plugin::set_error(messages[i], std::move(request.error()), here);
      requests.push_back(std::move(*request));
      subjects.push_back(&messages[i]);
    };
    auto evaluating = evaluation::evaluate_each(here.loop, job.origin.get(),
                                                evaluation::is_heavy(messages, reads_body()),
                                                messages.size(), add_request);
    auto finished = co_await evaluating;
    if (!finished) co_return finished;

    const redis::retry_rules rules{retry_timer{backoff::fixed(retry_period)}, retries};
    auto sending = server->send_all(requests, rules, *job.origin, here.loop);
    auto replies = co_await sending;
    for (std::size_t n = 0; n < replies.size(); ++n) {
      apply_reply(std::move(replies[n]), *subjects[n], here);
    }
    co_return result<void>{};
  }

  result<redis::command> request_for(const batch& messages, std::size_t index) const {
    const auto name = command.evaluate(messages, index);
    if (!name) return fail(evaluation::with_context("command", name.error()));
    const auto arguments = evaluation::arguments_of(args_mapping, messages, index);
    if (!arguments) return fail(arguments.error());
    if (is_connection_command(*name) || is_blocking_read(*name, arguments->items())) {
      return fail(fault::processing, holds_connection);
    }
    redis::command request{*name};
    for (const auto& one : arguments->items()) {
      if (one.is_bool()) {
        request.add(one.as_bool() ? "1" : "0");
      } else if (one.is_text() || one.is_null()) {
        request.add(one.text());
      } else {
        request.add(to_text(one));
      }
    }
    return request;
  }

  static void apply_reply(redis::reply answer, message& subject, const plugin::host& here) {
    // Configs test for this text, which is Bento's.
    if (answer && answer->is_null()) answer = fail(fault::processing, "redis: nil");
    if (!answer) return plugin::set_error(subject, std::move(answer.error()), here);
    if (answer->is_bytes()) {
      subject.set_bytes(std::string{answer->text()});
    } else {
      subject.set_json(std::move(*answer));
    }
    subject.from_service = true;
  }

  struct shared_client {
    std::mutex mutex;
    std::shared_ptr<const redis::client> server;
  };
  std::shared_ptr<shared_client> shared = std::make_shared<shared_client>();
  std::shared_ptr<const redis::client> server;
};

}  // namespace

void add_redis(plugin::registry& registry) { registry.add<redis_processor>(); }

}  // namespace eddy::processors
