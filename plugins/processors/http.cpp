#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/http_client/client.hpp"

namespace eddy::processors {
namespace {

struct http_call final : plugin::processor, http::client {
  bool parallel = false;

  static void describe(plugin::spec<http_call>& spec) {
    spec.name("http").summary(
        "Sends each message to a service, and replaces its body with the response. It sets "
        "`http_status_code`. If the call fails, the message keeps its body and is marked as "
        "errored.");
    spec.include<http::client_settings>();
    spec.field("parallel", &http_call::parallel, "Sends the messages of a batch all at once.");
  }

  // Never stream the body, because the message must survive a failed call.
  plugin::body_use needs() const override { return std::max(body_use(), plugin::body_use::whole); }

  void open(const plugin::host& here) override { connect(here); }

  plugin::processor_traits traits() const override {
    return {.waits = true,
            .per_message = !batch_as_multipart && !forward_request,
            .needs_one_service = !upstreams.empty() || url.fixed_origin().has_value()};
  }

  bool service_is_down() const override { return known_failure().has_value(); }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto sent = job.messages;
    const bool joined = sends_as_multipart(sent);
    std::vector<future<void>> calls;
    bloblang::batch_memo::results memo;
    for (std::size_t i = 0; i < (joined ? 1 : sent.size()); ++i) {
      auto calling = exchange_one(sent, i, job.messages[i], here, &memo);
      if (parallel) {
        calls.push_back(std::move(calling));
      } else {
        co_await calling;
      }
    }
    for (auto& calling : calls) co_await calling;
    if (joined && job.messages.front().error == sent.front().error) {
      job.messages.erase(job.messages.begin() + 1, job.messages.end());
    } else if (joined) {
      for (auto& part : job.messages) part.error = job.messages.front().error;
    }
    co_return result<void>{};
  }

  future<void> exchange_one(const batch& sent, std::size_t index, message& subject,
                            const plugin::host& here, bloblang::batch_memo::results* memo) const {
    // An errored message, such as one whose redaction failed, must not be sent.
    if (sends_as_multipart(sent) ? unhandled_error(sent) != nullptr
                                 : has_unhandled_error(subject)) {
      if (!subject.error) subject.error = std::make_shared<const error>(*unhandled_error(sent));
      co_return;
    }
    outcome called;
    try {
      called = co_await call(sent, index, http::response_use::read, here, memo);
    } catch (const std::exception& thrown) {
      called.failure = error{fault::processing, thrown.what()};
    }
    if (called.answer) {
      set_response_metadata(*called.answer, subject.meta);
    } else {
      http::clear_response_metadata(extract_headers, subject.meta);
    }
    if (called.failure) {
      plugin::set_error(subject, std::move(*called.failure), here);
      co_return;
    }
    subject.set_body(called.answer->body());
    subject.rewritten = subject.from_service = true;
    subject.is_part = false;
  }
};

}  // namespace

void add_http(plugin::registry& registry) { registry.add<http_call>(); }

}  // namespace eddy::processors
