#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bloblang/call.hpp"
#include "bloblang/path.hpp"
#include "bloblang/syntax.hpp"
#include "core/http/multipart.hpp"

namespace eddy::bloblang {

/// The state shared by all the queries of one mapping or interpolation while it compiles.
struct compilation {
  /// Whether the source comes from the config, and not from a dynamic or sandboxed mapping.
  bool trusted = true;
  /// Whether a source that is not trusted may still use the message.
  bool sandboxed = false;
  /// The folder of the file being compiled, or empty for the working directory.
  std::string folder;

  bool has_state = false;
  bool reads_body = false;
  bool reads_error = false;
  /// Whether a `from_all` has been compiled so far.
  bool reads_all_messages = false;
  named_keys keys;
  std::map<const builtin*, std::shared_ptr<void>> shared_states;

  /// The maps that `apply` names literally, with their offsets. Checked once all maps are known.
  std::vector<std::pair<std::string, std::size_t>> applied_maps;
};

/// Compiles the queries of one routine. It resolves names, checks each call against its
/// declaration, and folds constants. Throws `syntax_error`.
class query_compiler {
 public:
  /// What `this` is before any query changes it.
  enum class subject : std::uint8_t { body, map_argument };

  query_compiler(compilation& shared, subject outermost);

  expression_ptr compile(const syntax::node& query);
  operand compile_operand(const syntax::node& query);

  /// Returns who can have supplied the query's value. When in doubt, it says the message.
  operand_source source_of(const syntax::node& query);
  /// Call for each assignment to a variable, before declaring it.
  void record_assignment(const std::string& name, const syntax::node& query);

  /// Returns the variable's slot, and makes it visible to the queries compiled from now on.
  std::size_t declare_variable(const std::string& name);
  std::size_t variable_count() const { return variables_.size(); }

 private:
  /// A value that names can refer to. A lambda names the innermost unnamed binding, and `this` then
  /// refers to the one outside it.
  struct binding {
    bool is_body = false;
    std::optional<std::string> lambda_name;
    bool from_config = false;
  };

  expression_ptr compile_in_new_context(const syntax::node& query, bool from_config);
  expression_ptr compile_reference(const syntax::node& query);
  expression_ptr compile_name(const syntax::node& name, path keys);
  expression_ptr compile_variable(const syntax::node& variable, path keys);
  expression_ptr read_binding(std::size_t index, path keys);
  std::optional<std::size_t> find_binding(const std::optional<std::string>& name) const;
  expression_ptr compile_lambda(const syntax::node& lambda);
  expression_ptr compile_array(const syntax::node& array);
  expression_ptr compile_object(const syntax::node& object);
  expression_ptr compile_operation(const syntax::node& operation);
  expression_ptr compile_conditional(const syntax::node& conditional);
  expression_ptr compile_match(const syntax::node& match);

  // In call_compiler.cpp.
  expression_ptr compile_call(const syntax::node& invocation);
  /// Makes a call run once for a batch, if it reads all messages and gives each the same result.
  expression_ptr once_a_batch(expression_ptr call, const syntax::node& invocation);
  /// Throws if the builtin does not exist, or if an untrusted source may not call it.
  const builtin& find_callee(const syntax::node& invocation) const;
  /// Records in the `compilation` what a call reads and needs.
  void record_call(const builtin& callee, std::span<const syntax::node> arguments);
  /// Compiles a target from which keys are picked by name. If the target is all the metadata, it
  /// includes credentials, and the keys in `picked` count as read.
  expression_ptr compile_picked_from(const syntax::node& target,
                                     std::span<const std::string> picked);
  call_site::slot compile_argument(const builtin& callee, const parameter& declared,
                                   const syntax::node* given, bool target_from_config);

  // In source_of.cpp.
  bool is_config(std::span<const syntax::node> queries);
  operand_source source_of_choice(const syntax::node& choice);
  operand_source source_of_call(const syntax::node& invocation);

  /// Evaluates a query whose inputs are all constant. Returns nullopt if that is too costly, or if
  /// the source is untrusted.
  std::optional<outcome> evaluate_constant(const expression& query) const;
  /// Returns such a query's result as a constant, or the query itself if that fails.
  expression_ptr folded(expression_ptr query) const;

  compilation& shared_;
  std::vector<binding> bindings_;
  std::vector<std::string> variables_;
  std::map<std::string, operand_source> variable_sources_;
  /// Set inside a `match` without a subject, where a body that is not JSON reads as null.
  bool allows_non_json_ = false;
};

/// Whether the source mentions a multipart part's metadata key. It searches the text, so it catches
/// any way of reading the key.
inline bool names_part_key(std::string_view source) {
  return source.find(multipart::key_prefix) != std::string_view::npos;
}

}  // namespace eddy::bloblang
