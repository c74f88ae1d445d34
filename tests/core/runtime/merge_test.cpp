#include <vector>

#include <gtest/gtest.h>

#include "core/message/delivery.hpp"

namespace eddy::merge_tests {
namespace {

outcome failure_of(fault kind) { return outcome::failed({kind, "no"}); }

outcome response_of(unsigned status) { return {std::nullopt, response{.status = status}}; }

/// An upstream's error response, which is both a failure and a response.
outcome upstream_error(unsigned status) {
  return {error{fault::delivery, "no"}, response{.status = status}};
}

outcome merged(std::vector<outcome> branches) {
  outcome all;
  for (auto& branch : branches) merge(all, std::move(branch));
  return all;
}

TEST(MergeOutcomes, TheLastResponseWins) {
  const auto all = merged({response_of(200), response_of(201), {}});
  EXPECT_FALSE(all.failure);
  EXPECT_EQ(all.answer.value().status, 201U);
}

TEST(MergeOutcomes, AnOutrightFailureBeatsAnyResponse) {
  for (const auto& other : {outcome{}, response_of(200), upstream_error(500)}) {
    EXPECT_TRUE(merged({failure_of(fault::timeout), other}).failed_outright());
    EXPECT_TRUE(merged({other, failure_of(fault::timeout)}).failed_outright());
  }
}

TEST(MergeOutcomes, AnUpstreamErrorIsPassedOnUnlessALaterResponseWouldHideIt) {
  EXPECT_EQ(merged({response_of(200), upstream_error(404), {}}).answer.value().status, 404U);
  EXPECT_TRUE(merged({upstream_error(404), response_of(200)}).failed_outright());
}

TEST(MergeOutcomes, ATemporaryFailureBeatsAPermanentOne) {
  EXPECT_FALSE(
      merged({failure_of(fault::refused), failure_of(fault::timeout)}).failure->permanent());
  EXPECT_FALSE(
      merged({failure_of(fault::timeout), failure_of(fault::refused)}).failure->permanent());
}

TEST(MergeOutcomes, AFailureThatIsNotYetSetAsideBeatsOneThatIs) {
  auto stored = failure_of(fault::timeout);
  stored.failure->state = disposal::set_aside;
  EXPECT_EQ(merged({stored, failure_of(fault::refused)}).failure->state, disposal::open);
  EXPECT_EQ(merged({failure_of(fault::refused), stored}).failure->state, disposal::open);
}

TEST(MergeOutcomes, TheFirstOfEqualFailuresStaysWithTheLongestRetryAfter) {
  auto slow = failure_of(fault::unavailable);
  slow.failure->retry_after = std::chrono::seconds{7};
  const auto all = merged({failure_of(fault::timeout), slow});
  EXPECT_EQ(all.failure->kind, fault::timeout);
  EXPECT_EQ(all.failure->retry_after.count(), 7000U);
}

/// The outcome of three messages, of which the one at `position` failed.
outcome failing_only(std::size_t position, fault kind) {
  message_failures failures(3);
  failures.at(position) = std::make_shared<error>(error{kind, "no"});
  return outcome::of_each(std::move(failures));
}

outcome merged_by_message(std::vector<outcome> branches) {
  outcome all;
  for (auto& branch : branches) merge_by_message(all, std::move(branch));
  return all;
}

TEST(MergeByMessage, AMessageKeepsItsMostUrgentFailure) {
  const auto all = merged_by_message({{},
                                      failing_only(0, fault::refused),
                                      failing_only(2, fault::refused),
                                      {},
                                      failing_only(2, fault::timeout)});
  ASSERT_EQ(all.by_message.size(), 3U);
  EXPECT_EQ(all.by_message[0]->kind, fault::refused);
  EXPECT_EQ(all.by_message[1], nullptr);
  EXPECT_EQ(all.by_message[2]->kind, fault::timeout);
}

TEST(MergeByMessage, AMessageKeepsTheLongestRetryAfter) {
  auto delayed = std::make_shared<error>(fault::delivery, "later");
  delayed->state = disposal::deferred;
  delayed->retry_after = std::chrono::seconds{9};
  const auto all = merged_by_message(
      {outcome::of_each({nullptr, delayed, nullptr}), failing_only(1, fault::timeout)});
  EXPECT_EQ(all.by_message.at(1)->kind, fault::timeout);
  EXPECT_EQ(all.by_message.at(1)->retry_after, std::chrono::seconds{9});
}

TEST(MergeByMessage, ABranchThatFailsAsAWholeFailsEveryMessage) {
  const auto whole = failure_of(fault::refused);
  const auto part = failing_only(1, fault::timeout);
  for (const auto& all : {merged_by_message({whole, part}), merged_by_message({part, whole})}) {
    EXPECT_TRUE(all.failure);
    EXPECT_TRUE(all.by_message.empty());
  }
}

}  // namespace
}  // namespace eddy::merge_tests
