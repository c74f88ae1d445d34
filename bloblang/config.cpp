#include "bloblang/config.hpp"

#include "core/plugin/registry.hpp"

namespace eddy::config {

void record_keys(const bloblang::named_keys& keys, const context& ctx) {
  if (ctx.components == nullptr || ctx.components->reading == nullptr) return;
  auto& component = *ctx.components->reading;
  const auto append = [](auto& to, const auto& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  append(component.keys_read, keys.read);
  append(component.keys_set, keys.set);
  append(component.keys_owned, keys.owned);
  append(component.keys_read_first, keys.read_first);
  if (!keys.imported.empty()) component.imported.push_back(keys.imported);
  component.reads_batch |= keys.reads_batch;
}

}  // namespace eddy::config
