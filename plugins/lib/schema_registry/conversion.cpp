#include "plugins/lib/schema_registry/conversion.hpp"

#include "core/async/pause.hpp"
#include "plugins/lib/content/each_message.hpp"

namespace eddy::schema_registry {
namespace {

/// Names the schema in the text that is not logged, since a subject may come from a message.
error about_schema(error cause, const std::string& path) {
  if (cause.kind == fault::invalid) cause.sensitive = cause.summary + ": " + path;
  return cause;
}

}  // namespace

void conversion::open(const plugin::host& here) {
  const std::lock_guard lock{shared_->opening};
  if (!shared_->schemas)
    shared_->schemas = std::make_shared<schema_cache>(*this, schema_life(), here);
}

future<result<void>> conversion::process(delivery& job, const plugin::host& here) {
  const bool is_heavy = heavy(job.messages);
  std::vector<result<std::string>> paths;
  co_await compute(here.loop, is_heavy, [&] {
    for (std::size_t i = 0; i < job.messages.size(); ++i) {
      paths.push_back(schema_path(job.messages, i));
    }
  });

  std::vector<lookup> schemas;
  schemas.reserve(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i]) {
      schemas.emplace_back(fail(paths[i].error()));
    } else if (i > 0 && paths[i - 1] && *paths[i - 1] == *paths[i]) {
      schemas.push_back(schemas.back());
    } else if (i > 0 && job.origin->abandoned()) {
      co_return fail(abandoned_error(*job.origin));
    } else {
      auto finding = shared_->schemas->find(*paths[i], *job.origin, here);
      auto found = co_await finding;
      if (!found) found = fail(about_schema(found.error(), *paths[i]));
      schemas.push_back(std::move(found));
    }
  }

  auto next = schemas.cbegin();
  auto converting =
      content::convert_each(job, here, is_heavy, [this, &next](const message& one, batch& out) {
        return (next++)->and_then([&](const auto& schema) { return convert(*schema, one, out); });
      });
  co_return co_await converting;
}

}  // namespace eddy::schema_registry
