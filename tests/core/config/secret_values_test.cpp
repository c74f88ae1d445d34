#include "core/config/secret_values.hpp"

#include <gtest/gtest.h>

namespace eddy::config {
namespace {

const position at_the_secret{3, 12};
const position at_another_field{4, 12};

secret_values holding(std::string value) {
  secret_values secrets;
  secrets.add({"S", std::move(value), {3, 15}, {3, 10}, {3, 30}});
  return secrets;
}

TEST(SecretValues, AWholeValueIsHiddenInAnyMessage) {
  const auto secrets = holding("open\"sesame");
  EXPECT_EQ(secrets.redact("cannot read /a/OPEN\"sesame: gone"), "cannot read /a/${S}: gone");
  EXPECT_EQ(secrets.redact(R"(not "open\"sesame")"), R"(not "${S}")");
}

TEST(SecretValues, APartIsHiddenOnlyInAMessageAboutItsField) {
  const auto secrets = holding("http://host/(path");
  EXPECT_EQ(secrets.redact("missing ): (path", at_the_secret), "missing ): ${S}");
  EXPECT_EQ(secrets.redact("found `xhttp`", at_the_secret), "found `${S}`");
  EXPECT_EQ(secrets.redact(R"(did you mean "http"?)", at_another_field), R"(did you mean "http"?)");
}

TEST(SecretValues, AShortValueLeavesTheMessagesOwnWords) {
  EXPECT_EQ(holding("1").redact("must be at least 1", at_the_secret), "must be at least 1");
  EXPECT_EQ(holding("a").redact(R"("a" is no "key: value")", at_the_secret),
            R"("${S}" is no "key: value")");
}

}  // namespace
}  // namespace eddy::config
