#include "actors/server/request_handler.hpp"

#include <gtest/gtest.h>

#include "core/plugin/http_route.hpp"
#include "scripted_pipeline.hpp"

namespace eddy::actors {
namespace {

struct open_route final : plugin::http_route {
  std::vector<std::string> credential_names() const override { return {}; }
  std::optional<http_response> preflight(const exchange& /*call*/) const override { return {}; }
  std::optional<http_response> check_head(const exchange& /*call*/) const override { return {}; }
  bool checks_body() const override { return false; }
  std::optional<http_response> check_body(const exchange& /*call*/,
                                          const payload& /*body*/) const override {
    return {};
  }
  void decorate(const http_request& /*request*/, http_response& /*response*/) const override {}
  bool render_reads_body() const override { return false; }

  /// As with `sync_response: {status: 200}`.
  result<http_response> render(eddy::response answer) const override {
    return http_response{200, {}, answer.body()};
  }
};

std::shared_ptr<const route_directory> directory_of_one(duration timeout) {
  open_route route;
  route.timeout = timeout;
  return std::make_shared<const route_directory>(
      listener_config{.owner = {.routes = {plugin::plan_for<plugin::input>({}, route)}}});
}

/// One request on a stream of its own, as HTTP/2 has many of on a connection.
struct stream_under_test final : net::server_stream {
  stream_under_test(scripted_pipeline& actor, duration timeout = std::chrono::hours{1})
      : routes{directory_of_one(timeout),
               [this, &actor](const route_directory::entry& one) {
                 return mounted_route{one.route,   actor.handle(), meters(actor),
                                      &unfinished, one.owner,      0};
               },
               meters(actor)},
        handler{actor.loop(), actor.deliveries, *this} {
    call->from = sender::caller;
    call->request = {.method = "POST", .target = "/post", .path = "/post"};
    handling = handler.handle(routes, call);
  }

  ~stream_under_test() { call->unfinished = {}; }

  static request_meters meters(scripted_pipeline& actor) {
    return {actor.loop(), std::make_shared<plugin::pipeline_context>(), {}, nullptr, false};
  }

  void set_policy(const pipeline_policy& /*policy*/) override {}
  std::optional<budget_user> assign(std::uint32_t route) override { return budget_user{route, 1}; }
  future<result<std::shared_ptr<const payload>>> read_body(
      const http_request& /*request*/, std::function<void()> /*on_progress*/) override {
    co_return std::make_shared<const payload>();
  }
  bool waiting_for_caller() const override { return upload_stalled; }
  const std::optional<error>& body_failure() const override { return upload_failure; }
  void send_informational(unsigned /*status*/, const header_block& /*headers*/) override {}
  future<result<void>> respond(http_response response) override {
    status = response.status;
    co_return result<void>{};
  }
  std::uint64_t body_bytes_received() const override { return 0; }
  std::uint64_t body_bytes_sent() const override { return 0; }
  void drain() override {}

  bool upload_stalled = false;
  std::optional<error> upload_failure;
  std::optional<unsigned> status;
  usage_counter unfinished;
  std::shared_ptr<exchange> call = std::make_shared<exchange>();
  route_table routes;
  request_handler handler;
  std::optional<future<void>> handling;
};

TEST(RequestHandler, ATimeoutEndsOnlyItsOwnStream) {
  scripted_pipeline::run([](scripted_pipeline& actor) -> future<void> {
    stream_under_test patient{actor};
    stream_under_test hurried{actor, duration{1}};
    co_await *hurried.handling;
    EXPECT_EQ(hurried.status, 504U);
    EXPECT_TRUE(hurried.call->caller_gone.fired());
    EXPECT_FALSE(patient.call->caller_gone.fired());

    co_await actor.handle_messages();
    for (const auto& request : actor.received) send_outcome(request.id, {});
    co_await *patient.handling;
    EXPECT_EQ(patient.status, 200U);
    EXPECT_EQ(hurried.status, 504U);
  });
}

TEST(RequestHandler, ATimeoutDuringAnUploadIsTheCallersFault) {
  scripted_pipeline::run([](scripted_pipeline& actor) -> future<void> {
    stream_under_test stream{actor, duration{1}};
    stream.upload_stalled = true;
    co_await *stream.handling;
    EXPECT_EQ(stream.status, 408U);
  });
}

TEST(RequestHandler, AShutdownAnswers503AndAHangUpNothing) {
  scripted_pipeline::run([](scripted_pipeline& actor) -> future<void> {
    stream_under_test aborted{actor};
    stream_under_test hung_up{actor};
    aborted.handler.abort();
    hung_up.handler.on_hang_up();
    co_await *aborted.handling;
    co_await *hung_up.handling;
    EXPECT_EQ(aborted.status, 503U);
    EXPECT_EQ(hung_up.status, std::nullopt);
    EXPECT_TRUE(hung_up.call->caller_gone.fired());
  });
}

TEST(RequestHandler, NothingThatWasNotDeliveredIsASuccess) {
  scripted_pipeline::run([](scripted_pipeline& actor) -> future<void> {
    stream_under_test cut_short{actor};
    stream_under_test rejected{actor};
    stream_under_test errored{actor};
    co_await actor.handle_messages();

    cut_short.upload_failure = error{fault::invalid, "the body was cut short"};
    send_outcome(actor.received.at(0).id, {});
    // The route's own status would hide the upstream's.
    send_outcome(actor.received.at(1).id, {error{fault::refused, "the upstream answered 422"},
                                           eddy::response{batch(1), 422}});
    batch failed(1);
    failed.front().error = std::make_shared<error>(fault::processing, "the mapping failed");
    send_outcome(actor.received.at(2).id, {std::nullopt, eddy::response{failed}});
    co_await actor.handle_messages();

    EXPECT_EQ(cut_short.status, 400U);
    EXPECT_EQ(rejected.status, 502U);
    EXPECT_EQ(errored.status, 500U);
  });
}

}  // namespace
}  // namespace eddy::actors
