#pragma once

#include <memory>

#include "plugins/lib/database/session.hpp"

namespace eddy::database {

/// Each of these blocks. `settings` must outlive the session.
result<std::unique_ptr<session>> open_postgres(const session_settings& settings);
result<std::unique_ptr<session>> open_sqlite(const session_settings& settings);

}  // namespace eddy::database
