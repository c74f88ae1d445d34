#include "app/archive/selection.hpp"

#include <thread>

#include <fmt/core.h>
#include <xxhash.h>

#include "app/archive/terminal.hpp"
#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::app {
namespace {

/// The messages of one request share its ID, so their bodies count too.
std::uint64_t digest_of(const archive::record& one) {
  std::uint64_t digest = 0;
  for (const auto text : {one.id(), one.request()["body"].text(), one.response()["body"].text()}) {
    digest = XXH3_64bits_withSeed(text.data(), text.size(), digest);
  }
  return digest;
}

std::optional<duration> max_delay_of(const selection_flags& flags) {
  if (flags.max_delay.empty()) return std::nullopt;
  return duration_flag("--max-delay", flags.max_delay);
}

}  // namespace

void problem_list::add(std::string text) {
  ++count_;
  if (first_.size() < max_shown) first_.push_back(std::move(text));
}

void problem_list::merge(problem_list&& more) {
  count_ += more.count_ - more.first_.size();
  for (auto& text : more.first_) add(std::move(text));
}

void problem_list::report(std::string_view heading) const {
  if (count_ == 0) return;
  fmt::print(stderr, "{}: {}\n", heading, count_);
  for (const auto& text : first_) fmt::print(stderr, "  {}\n", one_line(text, 300));
}

void selection_flags::add_to(CLI::App& command) {
  command
      .add_option("sources", sources,
                  "Folders, files, -, s3://BUCKET/PREFIX or kafka://HOST:PORT/TOPIC")
      ->required();
  filter_flags::add_to(command);
  command.add_option("--limit", limit, "Stop after this many records")
      ->check(CLI::Range(std::size_t{1}, std::size_t{1} << 48U).description(""));
  command
      .add_option("--max-delay", max_delay, "With --until, stop reading a topic this long after it")
      ->type_name("DURATION");
  command.footer("For a topic, -c CONFIG takes TLS and SASL from that config's `kafka` fields.");
}

selection::selection(const selection_flags& flags, const run_options& options)
    : filter_{flags},
      follows_{flags.follow},
      limit_{flags.limit != 0 ? flags.limit : SIZE_MAX},
      threads_{std::min<std::size_t>(options.shards, 8)},
      source_{open_sources(
          flags.sources,
          {filter_.times, follows_, follows_ && flags.since.empty(), max_delay_of(flags)},
          options)},
      workers_{static_cast<unsigned>(threads_)} {}

selection::selection(filter wanted, std::unique_ptr<source> from, instant deadline)
    : filter_{std::move(wanted)}, deadline_{deadline}, source_{std::move(from)}, workers_{1} {}

auto selection::parse(const chunk& text) const -> parsed_chunk {
  parsed_chunk parsed{.progress = text.progress};
  for (const auto& cause : text.damage) parsed.unreadable.add(cause);
  std::string_view rest = text.lines;
  for (auto number = text.first_line; !rest.empty(); ++number) {
    if (deadline_ != never && clock::now() >= deadline_) break;
    const auto line = take_front(rest, rest.find('\n'));
    take_front(rest, 1);
    if (utf8::without_bom(line).find_first_not_of(" \t\r") == std::string_view::npos) continue;
    if (!filter_.may_match(line)) {
      ++parsed.records;
      continue;
    }
    auto one = archive::record::parse(line);
    if (!one) {
      const auto place =
          text.first_line != 0 ? fmt::format("{}:{}", text.place, number) : text.place;
      parsed.unreadable.add(place + ": " + one.error().summary);
      continue;
    }
    ++parsed.records;
    const auto wanted = filter_.matches(*one);
    if (!wanted) parsed.unchecked.add(concatenate({one->id(), ": ", wanted.error().reason()}));
    if (wanted.value_or(false)) parsed.matches.push_back(std::move(*one));
  }
  return parsed;
}

auto selection::next_parsed() -> std::optional<parsed_chunk> {
  // What is followed may come slowly, and must not wait for more.
  if (threads_ == 1 || follows_) {
    const auto text = source_->next();
    return text ? std::optional{parse(*text)} : std::nullopt;
  }
  while (parsing_.size() < 2 * threads_) {
    auto text = source_->next();
    if (!text) break;
    const auto task = std::make_shared<std::packaged_task<parsed_chunk()>>(
        [this, own = std::move(*text)] { return parse(own); });
    parsing_.push_back(task->get_future());
    workers_.post([task] { (*task)(); });
  }
  if (parsing_.empty()) return std::nullopt;
  auto parsed = parsing_.front().get();
  parsing_.pop_front();
  return parsed;
}

bool selection::is_repeat(const archive::record& one) {
  // Just under the size at which the set would double.
  constexpr std::size_t remembered = 850'000;
  const auto digest = digest_of(one);
  if (older_.contains(digest) || !recent_.insert(digest).second) return true;
  if (recent_.size() == remembered) {
    older_.swap(recent_);
    recent_.clear();
  }
  return false;
}

std::vector<archive::record> selection::next() {
  std::vector<archive::record> fresh;
  while (fresh.empty() && returned_ < limit_) {
    auto parsed = next_parsed();
    if (!parsed && !source_->may_grow()) break;
    timed_out_ = clock::now() >= deadline_;
    if (timed_out_) break;
    if (!parsed) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
      continue;
    }
    progress_ = parsed->progress;
    records_ += parsed->records;
    // A command that follows may never reach its final report.
    if (follows_) parsed->unreadable.report("Unreadable, and left out");
    unreadable_.merge(std::move(parsed->unreadable));
    if (follows_ && unchecked_.count() == 0)
      parsed->unchecked.report("Left out because --where failed");
    unchecked_.merge(std::move(parsed->unchecked));
    fresh.reserve(parsed->matches.size());
    for (auto& one : parsed->matches) {
      if (returned_ == limit_) break;
      if (is_repeat(one)) {
        ++repeats_;
      } else {
        fresh.push_back(std::move(one));
        ++returned_;
      }
    }
  }
  if (limit_ != SIZE_MAX) {
    progress_ = std::max(progress_, static_cast<double>(returned_) / static_cast<double>(limit_));
  }
  return fresh;
}

void selection::report_problems() const {
  if (repeats_ != 0) fmt::print(stderr, "Repeats, counted once: {}\n", repeats_);
  unchecked_.report("Left out because --where failed");
  if (!follows_) unreadable_.report("Unreadable, and left out");
  if (records_ != 0 && unchecked_.count() == records_)
    throw std::runtime_error{"--where failed on every record"};
  if (records_ == 0 && unreadable_.count() != 0)
    throw std::runtime_error{"no record could be read"};
}

}  // namespace eddy::app
