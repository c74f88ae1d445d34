#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// What a query depends on, if it does not depend on which message is being mapped.
struct batch_wide_query {
  bool reads_all_messages = false;
  std::vector<std::string> variables;
};

/// Returns nothing if the query may give each message of a batch another result. When in doubt, it
/// says so. `is_outer_lambda` tells whether a name belongs to a lambda around the query.
std::optional<batch_wide_query> as_batch_wide(
    const syntax::node& query, const std::function<bool(const std::string&)>& is_outer_lambda);

}  // namespace eddy::bloblang
