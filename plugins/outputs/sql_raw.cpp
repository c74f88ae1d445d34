#include "core/plugin/registry.hpp"
#include "plugins/lib/database/components.hpp"

namespace eddy::outputs {
namespace {

struct sql_raw final : database::statement_output, database::raw_fields {
  static void describe(plugin::spec<sql_raw>& spec) {
    spec.name("sql_raw").summary(
        "Runs a statement in a [database](databases.md) for each message, and acknowledges it "
        "after the commit. Concurrent writes share a commit.");
    spec.include<database::raw_fields>();
    spec.include<database::statement_output>();
  }

  void open(const plugin::output_host& here) override { connect(*this, make_statement(), here); }
};

}  // namespace

void add_sql_raw(plugin::registry& registry) { registry.add<sql_raw>(); }

}  // namespace eddy::outputs
