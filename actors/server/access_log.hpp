#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/http/grpc.hpp"
#include "core/message/exchange.hpp"
#include "core/message/upstream_usage.hpp"
#include "core/telemetry/line_sink.hpp"
#include "net/http/server_stream.hpp"

namespace eddy::actors {

/// How a request ended.
struct answered_request {
  const exchange& call;
  unsigned status = 0;
  std::optional<grpc::code> grpc_status;
  duration took{};
  const net::server_stream& stream;
};

/// A config's access log: which fields each line has, and where the lines go.
class access_log {
 public:
  struct entry {
    const answered_request& ended;
    std::string_view route;
    /// Empty unless the process hosts several pipelines.
    std::string_view pipeline;
    upstream_usage::totals upstream;
  };
  struct field;

  static std::vector<std::string_view> field_names();

  /// `fields` are among `field_names`, and none means the default ones. An empty `file` means
  /// standard error. It blocks, and fails if the file cannot be opened.
  static result<std::shared_ptr<const access_log>> open(std::span<const std::string> fields,
                                                        const std::string& file);

  log::line_sink& sink() const { return *sink_; }

  /// Appends a line of JSON. It leaves out the fields that have no value.
  void format(const entry& about, std::string& out) const;

 private:
  std::vector<const field*> fields_;
  log::line_sink* sink_ = nullptr;
};

}  // namespace eddy::actors
