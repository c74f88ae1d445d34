#include "core/plugin/registry.hpp"
#include "plugins/lib/database/components.hpp"

namespace eddy::outputs {
namespace {

struct sql_insert final : database::statement_output, database::insert_fields {
  static void describe(plugin::spec<sql_insert>& spec) {
    spec.name("sql_insert")
        .summary(
            "Inserts a row into a [database](databases.md) for each message, and acknowledges it "
            "after the commit. Concurrent writes share a commit.");
    spec.include<database::insert_fields>();
    spec.include<database::statement_output>();
  }

  void open(const plugin::output_host& here) override { connect(*this, make_statement(), here); }
};

}  // namespace

void add_sql_insert(plugin::registry& registry) { registry.add<sql_insert>(); }

}  // namespace eddy::outputs
