#include "core/plugin/registry.hpp"
#include "plugins/lib/cache/item_database.hpp"

namespace eddy::resources {
namespace {

struct sqlite_cache final : caching::basic_cache {
  std::string path;
  std::optional<duration> default_ttl = std::chrono::hours{24};

  static void describe(plugin::spec<sqlite_cache>& spec) {
    spec.name("sqlite").summary(
        "Keeps items on disk, under the pipeline's name and the cache's label, so that they "
        "survive a restart. A write succeeds only once it is synced.");
    spec.field("path", &sqlite_cache::path,
               "The database file. The default is `cache.db` in the data directory.");
    spec.field("default_ttl", &sqlite_cache::default_ttl,
               "How long an item lasts. With `\"\"`, until it is deleted.")
        .min(duration{std::chrono::milliseconds{1}});
  }

  bool blocks() const override { return true; }

  result<void> open(const plugin::identity& self,
                    const plugin::pipeline_context& pipeline) const override {
    try {
      const auto file = path.empty() ? pipeline.data_dir / "cache.db" : std::filesystem::path{path};
      // A test run has separate items, or its keys would count as duplicates after publishing.
      const auto label = pipeline.test_run ? self.label + " (trial)" : self.label;
      opened->writer = std::make_shared<caching::item_database>(file, pipeline.name, label);
      opened->reader = std::make_shared<caching::item_database>(file, pipeline.name, label);
      share_reservations(file.string() + '\n' + pipeline.name + '\n' + label);
      if (!pipeline.test_run) return {};
      // Clear the items of earlier test runs. This is safe, because they run one at a time.
      return opened->writer->run([&] {
        opened->writer->erase_all();
        return result<void>{};
      });
    } catch (const std::exception& thrown) {
      return fail(fault::unavailable, self.name() + ": " + thrown.what());
    }
  }

  future<result<void>> execute(scheduler& loop, caching::access intent, bool /*heavy*/,
                               const operations& work) const override {
    return (intent == caching::access::read ? opened->reader : opened->writer)
        ->run_async(loop, work);
  }

  result<std::optional<std::string>> load(std::string_view key) const override {
    auto& items = opened->writer->is_running_work() ? *opened->writer : *opened->reader;
    return query(items, [&] { return items.load(key); });
  }

  result<bool> store(std::string_view key, std::string_view content, std::optional<duration> ttl,
                     bool replace) const override {
    auto& items = *opened->writer;
    return query(items,
                 [&] { return items.store(key, content, ttl ? ttl : default_ttl, replace); });
  }

  result<void> erase(std::string_view key) const override {
    return opened->writer->run([&] {
      opened->writer->erase(key);
      return result<void>{};
    });
  }

  template <class Function>
  static result<std::invoke_result_t<Function>> query(caching::item_database& items,
                                                      Function work) {
    std::invoke_result_t<Function> answer{};
    const auto ended = items.run([&] {
      answer = work();
      return result<void>{};
    });
    if (!ended) return fail(ended.error());
    return answer;
  }

  /// Separate connections for writes and reads, so that no lookup waits for an fsync.
  struct connections {
    std::shared_ptr<caching::item_database> writer;
    std::shared_ptr<caching::item_database> reader;
  };
  std::shared_ptr<connections> opened = std::make_shared<connections>();
};

}  // namespace

void add_sqlite_cache(plugin::registry& registry) { registry.add<sqlite_cache>(); }

}  // namespace eddy::resources
