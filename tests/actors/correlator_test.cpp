#include "actors/correlator.hpp"

#include <gtest/gtest.h>

#include "scripted_pipeline.hpp"

namespace eddy::actors {
namespace {

outcome failure_named(std::string name) {
  return outcome::failed({fault::delivery, std::move(name)});
}

std::string name_of(future<outcome>& ended) {
  return ended.ready() ? ended.take().failure.value().summary : "still waiting";
}

TEST(Correlator, CancellingOneDeliveryLeavesTheOthersWaiting) {
  scripted_pipeline::run([](scripted_pipeline& actor) -> future<void> {
    auto first = actor.deliveries.send(actor.handle(), {});
    auto second = actor.deliveries.send(actor.handle(), {});
    actor.deliveries.cancel(first.number, {fault::timeout, "cancelled"});
    EXPECT_EQ(name_of(first.ended), "cancelled");
    EXPECT_EQ(name_of(second.ended), "still waiting");

    co_await actor.handle_messages();
    send_outcome(actor.received.at(1).id, failure_named("second"));
    co_await actor.handle_messages();
    EXPECT_EQ(name_of(second.ended), "second");
  });
}

TEST(Correlator, ALateOutcomeDoesNotReachTheNextUserOfItsSlot) {
  scripted_pipeline::run([](scripted_pipeline& actor) -> future<void> {
    auto old = actor.deliveries.send(actor.handle(), {});
    actor.deliveries.cancel(old.number, {});
    auto fresh = actor.deliveries.send(actor.handle(), {});
    EXPECT_EQ(fresh.number.slot, old.number.slot);

    co_await actor.handle_messages();
    send_outcome(actor.received.at(0).id, failure_named("late"));
    actor.deliveries.cancel(old.number, {fault::timeout, "cancelled twice"});
    co_await actor.handle_messages();
    EXPECT_EQ(name_of(fresh.ended), "still waiting");

    send_outcome(actor.received.at(1).id, failure_named("own"));
    co_await actor.handle_messages();
    EXPECT_EQ(name_of(fresh.ended), "own");
  });
}

TEST(Correlator, CancellingAfterTheOutcomeChangesNothing) {
  scripted_pipeline::run([](scripted_pipeline& actor) -> future<void> {
    auto sent = actor.deliveries.send(actor.handle(), {});
    co_await actor.handle_messages();
    send_outcome(actor.received.at(0).id, failure_named("own"));
    co_await actor.handle_messages();
    actor.deliveries.cancel(sent.number, {fault::timeout, "cancelled"});
    EXPECT_EQ(name_of(sent.ended), "own");

    // The slot was freed once, so two new deliveries do not share it.
    const auto one = actor.deliveries.send(actor.handle(), {});
    const auto other = actor.deliveries.send(actor.handle(), {});
    EXPECT_NE(one.number.slot, other.number.slot);
    co_await actor.handle_messages();
  });
}

}  // namespace
}  // namespace eddy::actors
