#include "app/archive/source.hpp"

#include <algorithm>
#include <deque>
#include <functional>

#include <unistd.h>

#include "plugins/lib/archive/segment.hpp"

namespace eddy::app {
namespace {

using source_opener = std::function<std::unique_ptr<source>()>;

/// Reads sources one after another, or in turns if it follows them.
class source_series final : public source {
 public:
  source_series(std::deque<source_opener> all, bool follows)
      : unopened_{std::move(all)}, count_{unopened_.size()} {
    // A shell pattern can name more files than may be open at once.
    open_next();
    while (follows && !unopened_.empty()) open_next();
  }

  std::optional<chunk> next() override {
    for (std::size_t idle = 0; idle < open_.size();) {
      auto made = open_.front()->next();
      if (!made && !open_.front()->may_grow()) {
        open_.pop_front();
        if (!unopened_.empty()) open_next();
        continue;
      }
      std::ranges::rotate(open_, std::next(open_.begin()));
      if (made) {
        const auto finished = count_ - unopened_.size() - open_.size();
        made->progress =
            (static_cast<double>(finished) + made->progress) / static_cast<double>(count_);
        return made;
      }
      ++idle;
    }
    return std::nullopt;
  }

  bool may_grow() const override { return !open_.empty(); }

 private:
  void open_next() {
    open_.push_back(unopened_.front()());
    unopened_.pop_front();
  }

  std::deque<source_opener> unopened_;
  std::size_t count_;
  std::deque<std::unique_ptr<source>> open_;
};

}  // namespace

std::unique_ptr<source> open_sources(const std::vector<std::string>& names,
                                     const source_options& how, const run_options& flags) {
  std::vector<std::filesystem::path> folders;
  std::vector<std::filesystem::path> segments;
  std::vector<remote_segment> remote;
  std::deque<source_opener> openers;
  for (const auto& name : names) {
    const bool is_stdin = name == "-";
    if (const auto url = kafka_url::parse(name)) {
      openers.emplace_back([topic = *url, how, flags] { return open_topic(topic, how, flags); });
    } else if (name.starts_with(bucket_scheme)) {
      std::ranges::move(list_bucket(name, how), std::back_inserter(remote));
    } else if (!is_stdin && ::access(name.c_str(), R_OK) != 0) {
      throw std::runtime_error{"cannot read " + name + ": " + describe_errno()};
    } else if (!is_stdin && std::filesystem::is_directory(name)) {
      folders.emplace_back(name);
    } else if (!is_stdin && archive::is_segment(name) && !has_plain_frames(name)) {
      segments.emplace_back(name);
    } else {
      openers.emplace_back([name, how] { return open_file(name, how); });
    }
  }
  if (!folders.empty() || !segments.empty() || !remote.empty() || openers.empty()) {
    openers.emplace_front([=] { return open_segments(folders, segments, remote, how); });
  }
  return std::make_unique<source_series>(std::move(openers), how.follows);
}

}  // namespace eddy::app
