#include "store/durable_file.hpp"

#include <climits>
#include <csignal>
#include <vector>

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "temp_dir.hpp"

namespace eddy::store::durable_file_test {
namespace {

namespace fs = std::filesystem;
using pieces = std::vector<std::string_view>;

/// Runs `write` while no file may grow beyond `bytes`, as if the disk were filling up.
template <class Function>
result<void> with_size_limit(rlim_t bytes, Function write) {
  rlimit original{};
  ::getrlimit(RLIMIT_FSIZE, &original);
  const rlimit lowered{bytes, original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &lowered);
  auto written = write();
  ::setrlimit(RLIMIT_FSIZE, &original);
  std::ignore = std::signal(SIGXFSZ, handler);
  return written;
}

struct DurableFile : testing::Test {
  temp_dir dir;
  fs::path path = dir / "a/b/out.txt";
  durable_file file{path, true};
};

TEST_F(DurableFile, CreatesPrivateFoldersAndAppends) {
  ASSERT_TRUE(file.append(pieces{"a", "", "b"}, false));
  ASSERT_TRUE(file.append(pieces{"c"}, false));
  EXPECT_EQ(content_of(path), "abc");
  EXPECT_EQ(mode_of(path), 0600U);
  EXPECT_EQ(mode_of(dir / "a"), 0700U);
}

TEST_F(DurableFile, WritesMorePiecesThanOneSystemCallTakes) {
  ASSERT_TRUE(file.append(pieces(IOV_MAX + 1, "x"), false));
  EXPECT_EQ(content_of(path), std::string(IOV_MAX + 1, 'x'));
}

TEST_F(DurableFile, EndsOnlyAnUnfinishedLine) {
  for (const auto* text : {"torn", "one\n", "two\n"}) ASSERT_TRUE(file.append(pieces{text}, true));
  EXPECT_EQ(content_of(path), "torn\none\ntwo\n");
}

TEST_F(DurableFile, DoesNotWriteToARotatedFile) {
  ASSERT_TRUE(file.append(pieces{"old"}, false));
  fs::rename(path, dir / "rotated");
  ASSERT_TRUE(file.append(pieces{"new"}, false));
  EXPECT_EQ(content_of(dir / "rotated"), "old");
  EXPECT_EQ(content_of(path), "new");
}

TEST_F(DurableFile, UndoesAPartialAppend) {
  ASSERT_TRUE(file.append(pieces{"old"}, false));
  EXPECT_FALSE(with_size_limit(5, [&] { return file.append(pieces{"too long"}, false); }));
  EXPECT_EQ(content_of(path), "old");
}

TEST_F(DurableFile, AFailedReplaceLeavesOnlyTheOldFile) {
  ASSERT_TRUE(file.replace(pieces{"old"}));
  EXPECT_FALSE(with_size_limit(5, [&] { return file.replace(pieces{"too long"}); }));
  EXPECT_EQ(content_of(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator{path.parent_path()}, {}), 1);
}

TEST_F(DurableFile, ReplacingKeepsLinksPermissionsAndOpenReaders) {
  ASSERT_TRUE(file.replace(pieces{"old"}));
  fs::permissions(path, fs::perms{0640});
  fs::create_symlink(path, dir / "link");
  std::ifstream reader{path};

  ASSERT_TRUE(durable_file(dir / "link", true).replace(pieces{"new"}));
  EXPECT_TRUE(fs::is_symlink(dir / "link"));
  EXPECT_EQ(content_of(path), "new");
  EXPECT_EQ(mode_of(path), 0640U);
  std::string seen;
  reader >> seen;
  EXPECT_EQ(seen, "old");
}

TEST_F(DurableFile, RefusesAPathThroughAFileWithoutQuotingIt) {
  ASSERT_TRUE(file.replace(pieces{"old"}));
  const auto written = durable_file{path / "secret", true}.append(pieces{"x"}, false);
  ASSERT_FALSE(written);
  EXPECT_EQ(written.error().kind, fault::refused);
  EXPECT_THAT(written.error().summary, testing::Not(testing::HasSubstr("secret")));
}

}  // namespace
}  // namespace eddy::store::durable_file_test
