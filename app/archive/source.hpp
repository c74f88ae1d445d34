#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/options.hpp"
#include "core/base/time.hpp"
#include "plugins/lib/archive/segment.hpp"

namespace eddy::kafka {
struct connection_fields;
}  // namespace eddy::kafka

/// The places that `eddy archive` and `eddy replay` read records from.
namespace eddy::app {

/// Whole lines, which are parsed together.
struct chunk {
  /// Large enough to be worth a thread's time, and small enough for its records to stay in cache.
  static constexpr std::size_t full_size = std::size_t{64} << 10U;

  std::string lines;
  /// Names the file or topic, for a message about a bad line.
  std::string place;
  /// The number of its first line. Zero if that is not known.
  std::size_t first_line = 0;
  /// How much of the source has been read, from 0 to 1.
  double progress = 0;
  /// What could not be read as lines at all.
  std::vector<std::string> damage;
};

struct source_options {
  /// Records outside this may be left out.
  archive::time_span wanted = archive::time_span::all();
  /// Whether to wait for new records at the end.
  bool follows = false;
  /// Whether to leave out what is there already.
  bool starts_at_end = false;
  /// How long a record may have taken to reach Kafka. Without it, a topic is read to its end.
  std::optional<duration> max_delay;
};

class source {
 public:
  source() = default;
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  virtual ~source() = default;

  /// Returns nothing at the end. Throws std::runtime_error if it cannot read on.
  virtual std::optional<chunk> next() = 0;

  /// Whether `next` may have more later, though it has returned nothing.
  virtual bool may_grow() const = 0;
};

/// Each name is a folder, a file, `-`, or the URL of a topic or a bucket. Throws
/// std::runtime_error if one cannot be read.
std::unique_ptr<source> open_sources(const std::vector<std::string>& names,
                                     const source_options& how, const run_options& flags);

/// A segment that is downloaded only when its turn comes.
struct remote_segment {
  std::string name;
  archive::time_span times;
  std::uint64_t size = 0;
  std::function<archive::segment()> download;
};

inline constexpr std::string_view bucket_scheme = "s3://";

/// Returns the segments under `s3://BUCKET/PREFIX` that may have wanted records. The key and the
/// endpoint come from the environment.
std::vector<remote_segment> list_bucket(std::string_view url, const source_options& how);

/// Merges the segments in `folders`, the single `segments` and the `remote` ones by time.
std::unique_ptr<source> open_segments(std::vector<std::filesystem::path> folders,
                                      std::vector<std::filesystem::path> segments,
                                      std::vector<remote_segment> remote,
                                      const source_options& how);
std::unique_ptr<source> open_file(const std::string& path, const source_options& how);

/// Whether a file that starts as a segment goes on with plain zstd, which only `open_file` reads.
bool has_plain_frames(const std::filesystem::path& file);

/// `kafka://host:port,host:port/topic`
struct kafka_url {
  std::string brokers;
  std::string topic;

  /// Returns nothing for another scheme. Throws std::invalid_argument if it is malformed.
  static std::optional<kafka_url> parse(std::string_view text);
};

std::unique_ptr<source> open_topic(const kafka::connection_fields& cluster,
                                   const std::string& topic, const source_options& how);

/// Takes TLS and SASL from the config that `flags` name, if any.
std::unique_ptr<source> open_topic(const kafka_url& url, const source_options& how,
                                   const run_options& flags);

}  // namespace eddy::app
