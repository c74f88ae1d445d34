#include "store/versioned_file.hpp"

#include <gmock/gmock.h>

#include "temp_dir.hpp"

namespace eddy::store::versioned_file_test {
namespace {

struct VersionedFile : testing::Test {
  std::string error_for(const char* text) const {
    std::ofstream{file.path()} << text;
    const auto loaded = file.load();
    return loaded ? "" : loaded.error().summary;
  }

  temp_dir dir;
  versioned_file file{dir / "state.json", "cursor", 1};
};

TEST_F(VersionedFile, LoadsNullIfTheFileIsMissing) { EXPECT_TRUE(file.load().value().is_null()); }

TEST_F(VersionedFile, SavesPrivatelyInTheStoredFormat) {
  ASSERT_TRUE(file.save(value{"first"}));
  ASSERT_TRUE(file.save(value{"second"}));
  EXPECT_TRUE(file.load().value() == value{"second"});
  EXPECT_EQ(content_of(file.path()), "{\"cursor\":\"second\",\"version\":1}\n");
  EXPECT_EQ(mode_of(file.path()), 0600U);
}

// Treating any of these as a missing file would silently discard the state.
TEST_F(VersionedFile, RefusesADamagedOrNewerFile) {
  const auto prefix = "cannot use " + file.path().string() + ": ";
  EXPECT_THAT(error_for(""), testing::StartsWith(prefix));
  EXPECT_THAT(error_for(R"({"version": 1, "cur)"), testing::StartsWith(prefix));
  EXPECT_EQ(error_for("[]"), prefix + "it has no version");
  EXPECT_EQ(error_for(R"({"version": "1", "cursor": 1})"), prefix + "it has no version");
  EXPECT_EQ(error_for(R"({"version": 1, "cursor": null})"), prefix + "it has no cursor");
  EXPECT_EQ(error_for(R"({"version": 2, "cursor": 1})"),
            prefix + "its format is version 2, and this eddy reads version 1");
}

}  // namespace
}  // namespace eddy::store::versioned_file_test
