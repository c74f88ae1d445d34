#include "store/database.hpp"

#include <array>

#include <gmock/gmock.h>

#include "temp_dir.hpp"

namespace eddy::store::database_test {
namespace {

constexpr std::array migrations{"CREATE TABLE steps (n); INSERT INTO steps VALUES (1)",
                                "INSERT INTO steps VALUES (2)", "not SQL"};

struct Database : testing::Test {
  /// Opens the file as a release that knows `version` migrations.
  SQLite::Database open_as(std::size_t version) const {
    return open_database(path, std::span{migrations}.first(version));
  }

  std::string steps_at(std::size_t version) const {
    return open_as(version).execAndGet("SELECT group_concat(n) FROM steps").getString();
  }

  std::string error_at(std::size_t version) const {
    try {
      open_as(version);
    } catch (const std::runtime_error& cause) {
      return cause.what();
    }
    return "";
  }

  temp_dir dir;
  std::filesystem::path path = dir / "data/test.db";
};

TEST_F(Database, AppliesEachMigrationOnce) {
  EXPECT_EQ(steps_at(1), "1");
  EXPECT_EQ(steps_at(2), "1,2");
  EXPECT_EQ(steps_at(2), "1,2");
}

TEST_F(Database, RefusesANewerVersionAndLeavesItIntact) {
  open_as(2);
  EXPECT_EQ(error_at(1), "cannot use " + path.string() +
                             ": its format is version 2, and this eddy reads up to 1");
  EXPECT_EQ(steps_at(2), "1,2");
}

TEST_F(Database, RollsBackTheWholeUpgradeIfAMigrationFails) {
  open_as(1);
  EXPECT_THAT(error_at(3), testing::HasSubstr("syntax error"));
  EXPECT_EQ(steps_at(1), "1");
}

TEST_F(Database, RefusesAnotherProgramsDatabaseAndLeavesItIntact) {
  path = dir / "theirs.db";
  SQLite::Database{path.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE}.exec(
      "CREATE TABLE theirs (n)");
  const auto before = content_of(path);
  EXPECT_THAT(error_at(1), testing::HasSubstr("another program's database"));
  EXPECT_EQ(content_of(path), before);
}

TEST_F(Database, IsPrivateAndSyncsEveryCommit) {
  auto db = open_as(1);
  EXPECT_EQ(mode_of(path), 0600U);
  EXPECT_EQ(mode_of(path.parent_path()), 0700U);
  EXPECT_EQ(db.execAndGet("PRAGMA journal_mode").getString(), "wal");
  constexpr int full = 2;
  EXPECT_EQ(db.execAndGet("PRAGMA synchronous").getInt(), full);
}

}  // namespace
}  // namespace eddy::store::database_test
