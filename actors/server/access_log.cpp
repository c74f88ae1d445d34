#include "actors/server/access_log.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include <fmt/format.h>

#include "core/http/host_name.hpp"
#include "core/observe/recorder.hpp"
#include "core/value/json.hpp"

namespace eddy::actors {
namespace {

/// Appends JSON values to a line. Each function returns whether there was a value.
class log_values {
 public:
  explicit log_values(std::string& line) : line_{line} {}

  bool text(std::string_view content) const {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(content, is_plain)) {
      line_ += '"';
      line_ += content;
      line_ += '"';
    } else {
      line_ += json::write(content);
    }
    return !content.empty();
  }

  /// The caller chooses a header's length, so it is cut.
  bool header(const exchange& call, std::string_view name) const {
    constexpr std::size_t longest = 256;
    return call.request && text(call.request->headers.find(name).value_or("").substr(0, longest));
  }

  bool number(std::uint64_t amount) const {
    const fmt::format_int digits{amount};
    line_.append(digits.data(), digits.size());
    return true;
  }

  bool null() const {
    line_ += "null";
    return true;
  }

  bool milliseconds(duration span) const {
    const auto micros = std::chrono::round<std::chrono::microseconds>(span).count();
    number(static_cast<std::uint64_t>(micros / 1000));
    thousandths(micros);
    return true;
  }

  bool time_now() const {
    thread_local std::time_t known_second = -1;
    thread_local std::array<char, sizeof "2026-01-01T12:00:00"> known_text{};
    std::timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    if (std::exchange(known_second, now.tv_sec) != now.tv_sec) {
      std::tm parts{};
      std::strftime(known_text.data(), known_text.size(), "%FT%T", ::gmtime_r(&now.tv_sec, &parts));
    }
    line_ += '"';
    line_.append(known_text.data(), known_text.size() - 1);
    thousandths(now.tv_nsec / 1'000'000);
    line_ += "Z\"";
    return true;
  }

 private:
  void thousandths(std::int64_t count) const {
    line_ += '.';
    for (const int place : {100, 10, 1}) line_ += static_cast<char>('0' + (count / place % 10));
  }

  std::string& line_;
};

}  // namespace

struct access_log::field {
  std::string_view name;
  bool (*write)(const entry& about, log_values out);
  bool by_default = true;
};

namespace {

using log_entry = access_log::entry;

/// No field has the query or an arbitrary header, since those may hold credentials.
constexpr auto log_fields = std::to_array<access_log::field>({
    {"time", [](const log_entry&, log_values out) { return out.time_now(); }},
    {"request_id",
     [](const log_entry& about, log_values out) { return out.text(about.ended.call.id.text()); }},
    {"caller_request_id",
     [](const log_entry& about, log_values out) {
       return out.header(about.ended.call, "X-Request-Id");
     }},
    {"traceparent", [](const log_entry& about,
                       log_values out) { return out.header(about.ended.call, "traceparent"); }},
    {"trace_id",
     [](const log_entry& about, log_values out) {
       const auto context = observe::context_of(about.ended.call);
       return context.valid() && out.text(context.trace_id());
     }},
    {"pipeline", [](const log_entry& about, log_values out) { return out.text(about.pipeline); }},
    {"route", [](const log_entry& about, log_values out) { return out.text(about.route); }},
    {"remote_ip",
     [](const log_entry& about, log_values out) {
       const auto& request = about.ended.call.request;
       return request && out.text(request->remote_ip);
     }},
    {"proxy_ip",
     [](const log_entry& about, log_values out) {
       const auto& request = about.ended.call.request;
       return request && out.text(request->proxy_ip);
     }},
    {"method",
     [](const log_entry& about, log_values out) {
       const auto& request = about.ended.call.request;
       return request && out.text(request->method);
     }},
    {"host",
     [](const log_entry& about, log_values out) {
       const auto& request = about.ended.call.request;
       return request && out.text(host_name_of(request->headers.find("Host").value_or("")));
     }},
    {"path",
     [](const log_entry& about, log_values out) {
       const auto& call = about.ended.call;
       if (!call.request) return false;
       const bool secret = call.policy->credentials.found_in(call.request->path_params);
       return secret ? out.null() : out.text(call.request->path);
     }},
    {"status",
     [](const log_entry& about, log_values out) { return out.number(about.ended.status); }},
    {"grpc_status",
     [](const log_entry& about, log_values out) {
       const auto& status = about.ended.grpc_status;
       return status && out.number(static_cast<unsigned>(*status));
     }},
    {"duration_ms",
     [](const log_entry& about, log_values out) { return out.milliseconds(about.ended.took); }},
    {"bytes_received",
     [](const log_entry& about,
        log_values out) { return out.number(about.ended.stream.body_bytes_received()); }},
    {"bytes_sent", [](const log_entry& about,
                      log_values out) { return out.number(about.ended.stream.body_bytes_sent()); }},
    {"upstream", [](const log_entry& about, log_values out) { return out.text(about.upstream.server); }},
    {"upstream_attempts",
     [](const log_entry& about, log_values out) {
       return about.upstream.attempts != 0 && out.number(about.upstream.attempts);
     }},
    {"upstream_ms",
     [](const log_entry& about, log_values out) {
       return about.upstream.attempts != 0 && out.milliseconds(about.upstream.time);
     }},
    {"user_agent",
     [](const log_entry& about,
        log_values out) { return out.header(about.ended.call, "User-Agent"); },
     /*by_default=*/false},
});

}  // namespace

std::vector<std::string_view> access_log::field_names() {
  std::vector<std::string_view> names(log_fields.size());
  std::ranges::transform(log_fields, names.begin(), &field::name);
  return names;
}

result<std::shared_ptr<const access_log>> access_log::open(std::span<const std::string> fields,
                                                           const std::string& file) {
  const auto sink = log::line_sink::open(file);
  if (!sink) return fail(sink.error().kind, "logger.access_log.file: " + sink.error().summary);
  auto made = std::make_shared<access_log>();
  made->sink_ = *sink;
  for (const auto& one : log_fields) {
    if (fields.empty() ? one.by_default : std::ranges::count(fields, one.name) != 0) {
      made->fields_.push_back(&one);
    }
  }
  return made;
}

void access_log::format(const entry& about, std::string& out) const {
  out += '{';
  for (const auto* one : fields_) {
    const auto start = out.size();
    out += '"';
    out += one->name;
    out += "\":";
    if (one->write(about, log_values{out})) {
      out += ',';
    } else {
      out.resize(start);
    }
  }
  if (out.back() == ',') out.pop_back();
  out += "}\n";
}

}  // namespace eddy::actors
