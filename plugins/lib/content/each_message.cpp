#include "plugins/lib/content/each_message.hpp"

#include "core/plugin/processor.hpp"

namespace eddy::content {

future<result<void>> convert_each(delivery& job, const plugin::host& here, bool heavy,
                                  conversion convert) {
  batch made;
  std::vector<std::pair<std::size_t, error>> failures;
  const auto convert_all = [&] {
    for (const auto& one : job.messages) {
      const auto before = made.size();
      if (auto done = convert(one, made); !done) {
        made.erase(made.begin() + static_cast<std::ptrdiff_t>(before), made.end());
        made.push_back(one);
        failures.emplace_back(before, attribute_fault(std::move(done.error()), one));
      }
    }
  };
  co_await compute(here.loop, heavy, std::ref(convert_all));
  for (auto& [index, cause] : failures) plugin::set_error(made[index], std::move(cause), here);
  job.messages = std::move(made);
  co_return result<void>{};
}

error attribute_fault(error cause, const message& source) {
  if (source.from_service && cause.blames_caller()) cause.kind = fault::refused;
  return cause;
}

}  // namespace eddy::content
