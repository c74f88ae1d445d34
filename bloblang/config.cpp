#include "bloblang/config.hpp"

#include "core/plugin/catalogue.hpp"

namespace eddy::config {

void record_keys(const bloblang::named_keys& keys, const context& ctx) {
  if (ctx.components == nullptr || ctx.components->reading == nullptr) return;
  auto& component = *ctx.components->reading;
  component.keys_read.insert(component.keys_read.end(), keys.read.begin(), keys.read.end());
  component.keys_set.insert(component.keys_set.end(), keys.set.begin(), keys.set.end());
  component.imported += keys.imported;
}

}  // namespace eddy::config
