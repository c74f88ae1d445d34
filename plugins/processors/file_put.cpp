#include "bloblang/config.hpp"
#include "core/config/units.hpp"
#include "core/http/multipart.hpp"
#include "core/message/exchange_state.hpp"
#include "core/message/file_stream.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/artifacts/media_types.hpp"
#include "plugins/lib/artifacts/staged_file.hpp"
#include "plugins/lib/responses/contract.hpp"

namespace eddy::processors {
namespace {

struct file_lifetime {
  /// Unset means for ever. Zero means until the request ends.
  std::optional<duration> span;
};

}  // namespace
}  // namespace eddy::processors

template <>
struct eddy::config::codec<eddy::processors::file_lifetime> {
  static value_type type() { return codec<std::string>::type(); }

  static bool read(const node& source, processors::file_lifetime& out, context& ctx) {
    std::string text = "forever";
    if (!config::read(source, text, ctx)) return false;
    if (text == "forever") return true;
    out.span = text == "request" ? duration{} : parse_duration(text);
    return text == "request" || out.span > duration{} ||
           ctx.mismatch(source, "forever, request or a duration", "a week is 7d");
  }

  static std::string print(const processors::file_lifetime& keep, const constraints& /*rules*/) {
    if (!keep.span) return "forever";
    return keep.span == duration{} ? "request" : format_duration(*keep.span);
  }
};

namespace eddy::processors {
namespace {

future<void> remove_after_request(artifacts::stored_file file, scheduler& loop) {
  // If the removal fails, the expiry sweep tries again and reports the error.
  std::ignore = co_await offload{loop, &loop.blocking_pool(), [&] { return remove(file); }};
}

/// Returns true if the body can be written as it arrives, without splitting or decoding.
bool arrives_as_file(const message& one) {
  return !multipart::is_unsplit(one) && (!one.streams() || one.body()->content_encoding.empty());
}

struct file_put final : plugin::processor {
  std::string directory;
  bloblang::interpolation filename;
  bloblang::interpolation content_type;
  file_lifetime keep;
  artifacts::conflict_policy if_exists = artifacts::conflict_policy::rename;
  std::uint64_t max_bytes = std::uint64_t{1} << 30U;

  static void describe(plugin::spec<file_put>& spec) {
    using artifacts::conflict_policy;
    spec.name("file_put")
        .summary(
            "Writes each message atomically to its own [file](responses.md#file_put), and "
            "publishes the file as an artifact of the request. It sets the metadata "
            "`file_put_name` and `file_put_path`.");
    spec.field("directory", &file_put::directory,
               "The directory to write to. It is created if it is missing.")
        .required()
        .not_empty();
    spec.field("filename", &file_put::filename,
               "The file's name. It may include folders, but cannot leave `directory`.")
        .required();
    spec.field("content_type", &file_put::content_type,
               "The artifact's content type. The default follows from the file's extension.");
    spec.field(
        "keep", &file_put::keep,
        "How long the file is kept: `forever`, until the end of the `request`, or for a duration.");
    spec.field("if_exists", &file_put::if_exists,
               "What to do when the name is taken. `rename` gives the new file a unique suffix.")
        .options({{"rename", conflict_policy::rename},
                  {"overwrite", conflict_policy::overwrite},
                  {"fail", conflict_policy::fail}});
    spec.field("max_bytes", &file_put::max_bytes, "The largest file. A larger message is a 413.")
        .bytes()
        .min(1);
    spec.require("directory", "it is not interpolated; put the folders that vary in filename",
                 [](const file_put& f) { return f.directory.find("${!") == std::string::npos; });
    spec.check("filename", [](const file_put& f) -> std::optional<std::string> {
      const auto name = artifacts::file_name::parse(f.filename.constant().value_or("computed"));
      if (name) return std::nullopt;
      return name.error().summary;
    });
  }

  plugin::body_use needs() const override {
    return plugin::reading_if(filename.reads_body() || content_type.reads_body());
  }

  plugin::processor_traits traits() const override {
    return {.publishes = true, .waits = true, .per_message = true};
  }

  std::vector<std::string_view> metadata_keys() const override {
    return {"file_put_name", "file_put_path"};
  }

  // An artifact holds its file open, so keep only the artifacts that some response can return.
  void resolve(const plugin::graph_node& /*here*/, plugin::graph_nodes all) const override {
    for (const auto* node : all) {
      const auto* contract = node->as<responses::response_contract>();
      if (contract == nullptr) continue;
      shared->latest_wanted |= contract->returns_artifact();
      shared->all_wanted |= contract->picks_artifact_by_name();
    }
  }

  void open(const plugin::host& here) override {
    root = std::filesystem::absolute(directory);
    records = artifacts::expiry_index::in(here.pipeline.data_dir);
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    if (!std::ranges::all_of(job.messages, arrives_as_file)) {
      auto ready = co_await prepare(job.messages, plugin::body_use::parts, here.loop);
      if (!ready) co_return ready;
    }
    for (std::size_t i = 0; i < job.messages.size(); ++i) {
      auto& one = job.messages[i];
      // An errored message, such as one whose redaction failed, must not be stored.
      if (has_unhandled_error(one)) continue;
      auto stored = co_await put(job, i, here);
      if (stored) continue;
      if (one.streams() && !one.body()->stream->untouched()) co_return stored;
      plugin::set_error(one, std::move(stored.error()), here);
    }
    co_return result<void>{};
  }

  error too_large() const {
    return {fault::too_large,
            "the file is larger than file_put's max_bytes, " + config::format_size(max_bytes)};
  }

  template <class Function>
  offload<Function> on_disk(const plugin::host& here, Function work) const {
    return {here.loop, &shared->writers, std::move(work)};
  }

  future<result<void>> put(delivery& job, std::size_t index, const plugin::host& here) const {
    auto& one = job.messages[index];
    std::string type;
    // Reject an oversized Content-Length before reading any of the body.
    if (one.streams() && one.body()->stream->length() > max_bytes) co_return fail(too_large());
    auto staged = co_await on_disk(here, [&] { return begin(job.messages, index, type, here); });
    if (!staged) co_return fail(std::move(staged.error()));
    if (one.streams()) {
      auto copied = co_await copy_stream(one, *staged, here);
      if (!copied) co_return copied;
    }
    auto placed = co_await on_disk(here, [&] { return staged->commit(keep.span); });
    if (!placed) co_return fail(std::move(placed.error()));

    const auto name = placed->file.name.text();
    one.meta.set("file_put_name", name);
    one.meta.set("file_put_path", (std::filesystem::path{directory} / name).native());
    if (placed->lease) job.origin->state().completion.keep_alive(std::move(placed->lease));
    if (keep.span == duration{}) {
      job.origin->state().completion.add(
          [file = placed->file](bool /*delivered*/, scheduler& loop) {
            return remove_after_request(file, loop);
          });
    }
    if (shared->latest_wanted && job.origin->wants_response()) {
      job.origin->state().artifacts.publish({here.self.name(), staged->name().text(),
                                             std::move(type), staged->file(), staged->size()},
                                            !shared->all_wanted);
    }
    co_return result<void>{};
  }

  /// Creates the draft file and writes the body to it, unless the body is a stream.
  result<artifacts::staged_file> begin(const batch& messages, std::size_t index, std::string& type,
                                       const plugin::host& here) const {
    auto name = filename.evaluate(messages, index).and_then(artifacts::file_name::parse);
    if (!name) return fail(std::move(name.error()));
    auto given = content_type.evaluate(messages, index);
    if (!given) return fail(std::move(given.error()));
    type = given->empty() ? artifacts::media_type_of(name->leaf) : std::move(*given);

    const auto& one = messages[index];
    const auto bytes = one.streams() ? std::string_view{} : one.content();
    if (!bytes) return fail(bytes.error());
    if (bytes->size() > max_bytes) return fail(too_large());
    auto staged = artifacts::staged_file::begin(root, std::move(*name), if_exists, *records,
                                                here.loop.blocking_pool());
    if (!staged) return staged;
    if (auto written = staged->append(*bytes); !written) return fail(std::move(written.error()));
    return staged;
  }

  /// Writes a streamed body to the draft. The message's body then streams from that file.
  future<result<void>> copy_stream(message& one, artifacts::staged_file& staged,
                                   const plugin::host& here) const {
    const auto upload = one.body();
    for (;;) {
      const auto piece = co_await upload->stream->read();
      if (!piece) co_return fail(piece.error());
      if (piece->empty()) break;
      if (piece->size() > max_bytes - staged.size()) co_return fail(too_large());
      auto written = co_await on_disk(here, [&] { return staged.append(*piece); });
      if (!written) co_return written;
    }
    one.set_body(make_file_payload(here.loop, staged.file(), staged.size(), upload->content_type));
    co_return result<void>{};
  }

  struct shared_state {
    /// A dedicated pool, so that waiting for fsync delays no DNS lookup or download.
    net::thread_pool writers{8};
    bool latest_wanted = false;
    bool all_wanted = false;
  };

  std::shared_ptr<shared_state> shared = std::make_shared<shared_state>();
  std::filesystem::path root;
  std::shared_ptr<artifacts::expiry_index> records;
};

}  // namespace

void add_file_put(plugin::registry& registry) { registry.add<file_put>(); }

}  // namespace eddy::processors
