#include "bloblang/batch_memo.hpp"

#include <gtest/gtest.h>

#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

batch numbered(const pipeline_policy& policy, int count) {
  batch all;
  for (int n = 1; n <= count; ++n) {
    all.push_back(message_with_policy(policy, R"({"n":)" + std::to_string(n) + "}"));
  }
  return all;
}

std::string text_of(const result<value>& answer) {
  return answer ? to_text(*answer) : "error: " + answer.error().summary;
}

// Steps measure the work. After the first message, a run has too few to go over the batch.
TEST(BatchMemo, OnlyTheFirstMessageReadsTheBatch) {
  for (const std::string source : {
           R"(root = json("n").from_all().sum() - this.n)",
           R"(root = json().from_all().map_each(one -> one.n).filter(this > 0).sum() - this.n)",
           R"(root = json("n").from_all().fold(0, it -> it.tally + it.value) - this.n)",
           R"(root = content().parse_json().n.from_all().sort().sum() - this.n)",
           R"(let all = json("n").from_all()
              let one = 1
              root = $all.map_each(n -> n * $one).sum() - this.n)",
       }) {
    pipeline_policy policy;
    const auto messages = numbered(policy, 1000);
    const auto program = compiled(source);
    const batch_memo memo;
    EXPECT_EQ(text_of(program.query(messages, 0)), "500499") << source;
    policy.limits.max_mapping_steps = 100;
    EXPECT_EQ(text_of(program.query(messages, 999)), "499500") << source;
    const batch_memo empty;
    EXPECT_FALSE(program.query(messages, 999)) << source;
  }
}

TEST(BatchMemo, NoResultChanges) {
  for (const std::string source : {
           R"(root = this.n.from_all().sum())",
           R"(root = (json("n") * this.n).from_all().sum())",
           R"(root = json("n").from_all().filter(n -> n > this.n).length())",
           R"(root = json("n").from_all().filter(n -> n > json("n")).length())",
           R"(root = json("n").from_all().index(batch_index()))",
           R"(root = json("n").from_all().slice(0, this.n).sum())",
           R"(root = [this.n].map_each(own -> json("n").from_all().map_each(this * own).sum()))",
           R"(root = this.n.(json("n").from_all().map_each(n -> n * this).sum()))",
           R"(root = [json("n").from_all().sum(), json("n").from(batch_index())])",
           R"(root = json("missing").number().from_all().catch(this.n))",
           "let own = this.n\nroot = (json(\"n\") * $own).from_all().sum()",
           "let all = json(\"n\").from_all()\nlet all = $all.append(this.n)\nroot = $all.sum()",
           "meta own = this.n\nroot = @own.from_all().sum()",
           "root.n = this.n\nroot.all = root.n.from_all().sum()",
       }) {
    const auto messages = numbered(pipeline_policy::defaults(), 4);
    const auto program = compiled(source);
    const auto all_results = [&] {
      std::vector<std::string> results;
      results.reserve(messages.size());
      for (std::size_t i = 0; i < messages.size(); ++i) {
        results.push_back(text_of(program.query(messages, i)));
      }
      return results;
    };
    const auto expected = all_results();
    const batch_memo memo;
    EXPECT_EQ(all_results(), expected) << source;
  }
}

TEST(BatchMemo, EveryResultThatUsesAnErroredMessageIsErrored) {
  auto messages = numbered(pipeline_policy::defaults(), 3);
  messages[0].error = std::make_shared<error>(fault::processing, "not redacted");
  const auto program = compiled(R"(root = json("n").from_all().sum())");
  const batch_memo memo;
  EXPECT_EQ(text_of(program.query(messages, 0)), "6");
  EXPECT_EQ(text_of(program.query(messages, 1)), "error: not redacted");
  EXPECT_EQ(text_of(program.query(messages, 2)), "error: not redacted");
}

}  // namespace
}  // namespace eddy::bloblang::test
