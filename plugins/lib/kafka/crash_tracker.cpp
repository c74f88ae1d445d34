#include "plugins/lib/kafka/crash_tracker.hpp"

#include <algorithm>
#include <span>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "store/durable_file.hpp"

namespace eddy::kafka {

result<std::unique_ptr<crash_tracker>> crash_tracker::open(const std::filesystem::path& path) {
  const auto failure = [&] {
    return fail(fault::unavailable, path.string() + ": " + describe_errno());
  };
  if (!store::create_folder(path.parent_path(), true)) return failure();
  file_descriptor file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return failure();
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    return fail(fault::unavailable, path.string() + ": another reader uses it");
  }
  // A store to a page that has no room on the disk would end the process.
  errno = ::posix_fallocate(file.get(), 0, sizeof(layout));
  if (errno != 0) return failure();
  void* mapped = ::mmap(nullptr, sizeof(layout), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                        file.get(), 0);
  if (mapped == MAP_FAILED) return failure();

  std::unique_ptr<crash_tracker> opened{
      new crash_tracker{path, std::move(file), static_cast<layout*>(mapped)}};
  auto& state = *opened->state_;
  if (state.version != layout{}.version) state = {};
  for (auto& partition : state.partitions) opened->count_crash(partition);
  return opened;
}

crash_tracker::~crash_tracker() { ::munmap(state_, sizeof(layout)); }

void crash_tracker::count_crash(partition_state& partition) {
  const auto in_flight = std::exchange(partition.in_flight, {});
  const bool alone = std::exchange(partition.alone, 0) != 0;
  if (in_flight.empty()) return;
  if (alone) {
    const auto index = state_->culprits_found++ % state_->culprits.size();
    state_->culprits[index] = {partition.key, in_flight.first};
    // The other suspects stay suspects, since there may be a second culprit among them.
    return;
  }
  const offset_range common{std::max(in_flight.first, partition.common.first),
                            std::min(in_flight.end, partition.common.end)};
  const bool again = partition.crashes != 0 && !common.empty();
  partition.crashes = again ? partition.crashes + 1 : 1;
  partition.common = again ? common : in_flight;
}

auto crash_tracker::track(std::uint64_t key) -> partition_state* {
  for (auto& partition : state_->partitions) {
    if (partition.key == 0) partition.key = key;
    if (partition.key == key) return &partition;
  }
  return nullptr;
}

bool crash_tracker::is_culprit(const partition_state& partition, std::int64_t offset) const {
  const auto count = std::min<std::size_t>(state_->culprits_found, state_->culprits.size());
  return std::ranges::any_of(std::span{state_->culprits}.first(count), [&](const culprit& one) {
    return one.key == partition.key && one.offset == offset;
  });
}

void crash_tracker::remove() const { ::unlink(path_.c_str()); }

}  // namespace eddy::kafka
