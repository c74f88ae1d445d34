#include "core/message/file_stream.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/content/streams.hpp"
#include "plugins/lib/responses/contract.hpp"

namespace eddy::outputs {
namespace {

struct http_response_output final : plugin::output, responses::response_contract {
  static void describe(plugin::spec<http_response_output>& spec) {
    spec.name("http_response")
        .summary(
            "Sets the caller's [response](responses.md): a status document, a template, an earlier "
            "component's output or a file. The response is sent once every output has "
            "acknowledged. If no caller is waiting, the message is dropped.");
    spec.include<responses::response_contract>();
  }

  plugin::output_traits traits() const override { return {.needs = needs(), .responds = true}; }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    response_contract::lint(here, found);
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (!job.origin->wants_response()) co_return outcome{};
    auto building = build(job, here);
    auto answer = co_await building;
    if (!answer) co_return outcome::failed(std::move(answer.error()));
    // Read each upload to its end before reporting success.
    for (const auto& one : job.messages) {
      if (!one.streams() || !one.body()->stream->untouched() || file_stream::of(one) != nullptr) {
        continue;
      }
      auto draining = content::discard_body(one.body());
      auto drained = co_await draining;
      if (!drained) co_return outcome::failed(std::move(drained.error()));
    }
    co_return outcome{std::nullopt, std::move(*answer)};
  }
};

}  // namespace

void add_http_response(plugin::registry& registry) { registry.add<http_response_output>(); }

}  // namespace eddy::outputs
