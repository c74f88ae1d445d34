#pragma once

#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include "app/archive/filter.hpp"
#include "app/archive/source.hpp"
#include "net/loop/thread_pool.hpp"

namespace eddy::app {

/// Counts one kind of problem, and keeps the first few to show.
class problem_list {
 public:
  void add(std::string text);
  void merge(problem_list&& more);
  std::size_t count() const { return count_; }

  /// Prints to standard error, unless there are none.
  void report(std::string_view heading) const;

 private:
  static constexpr std::size_t max_shown = 3;

  std::size_t count_ = 0;
  std::vector<std::string> first_;
};

/// The flags of a command that reads records.
struct selection_flags : filter_flags {
  std::vector<std::string> sources;
  std::string max_delay;
  std::size_t limit = 0;
  bool follow = false;

  /// Adds the sources, the filters, `--limit` and `--max-delay`.
  void add_to(CLI::App& command);
};

/// The records of the sources that pass the filters, each once. It parses on several threads, and
/// holds only a few chunks however large the sources are.
class selection {
 public:
  /// Throws std::exception if a flag is wrong or the source cannot be read.
  selection(const selection_flags& flags, const run_options& options);
  /// Parses on the calling thread alone, and ends early at `deadline`.
  selection(filter wanted, std::unique_ptr<source> from, instant deadline);

  /// Returns the next records in order, or none at the end. With `--follow` it waits for more.
  std::vector<archive::record> next();

  /// From 0 to 1.
  double progress() const { return progress_; }

  bool timed_out() const { return timed_out_; }
  /// How many records it has read, whether or not they passed.
  std::size_t records_read() const { return records_; }
  /// How many were unreadable, or made the filter fail.
  std::size_t left_out() const { return unreadable_.count() + unchecked_.count(); }

  /// Prints what was left out to standard error. Throws std::runtime_error if that was everything.
  void report_problems() const;

 private:
  struct parsed_chunk {
    std::vector<archive::record> matches;
    std::size_t records = 0;
    problem_list unreadable;
    problem_list unchecked;
    double progress = 0;
  };

  parsed_chunk parse(const chunk& text) const;
  std::optional<parsed_chunk> next_parsed();
  bool is_repeat(const archive::record& one);

  filter filter_;
  bool follows_ = false;
  std::size_t limit_ = SIZE_MAX;
  std::size_t threads_ = 1;
  instant deadline_ = never;
  bool timed_out_ = false;
  std::unique_ptr<source> source_;
  std::deque<std::future<parsed_chunk>> parsing_;
  /// Digests of the latest matches. The older set is dropped when the newer one is full.
  boost::unordered_flat_set<std::uint64_t> recent_;
  boost::unordered_flat_set<std::uint64_t> older_;
  std::size_t records_ = 0;
  std::size_t returned_ = 0;
  std::size_t repeats_ = 0;
  problem_list unreadable_;
  problem_list unchecked_;
  double progress_ = 0;
  /// Last, so that its tasks end before what they use.
  net::thread_pool workers_;
};

}  // namespace eddy::app
