#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/base/time.hpp"
#include "core/config/codec.hpp"
#include "core/config/schema.hpp"

namespace eddy::config {

/// Adds constraints to the field just declared. Valid until the next field is declared.
///
/// Bounds, options and `bytes` apply to each item of a list or map.
class field_builder {
 public:
  explicit field_builder(constraints& rules) : rules_{&rules} {}

  /// The field must be set, and not to null.
  field_builder& required();
  /// If the field is set, it must not be an empty string, list or map.
  field_builder& not_empty();
  /// An unsigned integer that may have a unit: 1048576, 16MiB, 1MB.
  field_builder& bytes();
  /// `{"a", "b"}` for a string, `{{"a", kind::a}, {"b", kind::b}}` for an enum.
  field_builder& options(std::initializer_list<option> allowed);

  template <class Number>
    requires std::is_arithmetic_v<Number>
  field_builder& min(Number lowest) {
    rules_->min = static_cast<double>(lowest);
    return *this;
  }
  field_builder& min(duration lowest) { return min(lowest.count()); }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  field_builder& max(Number highest) {
    rules_->max = static_cast<double>(highest);
    return *this;
  }
  field_builder& max(duration highest) { return max(highest.count()); }

 private:
  constraints* rules_;
};

/// The part of `spec` that does not depend on the described type.
class spec_base {
 public:
  spec_base& name(std::string_view text);
  spec_base& summary(std::string_view text);
  /// Names the Bento fields that eddy does not support. See `check_unsupported`.
  spec_base& unsupported(std::initializer_list<std::string_view> names);
  spec_base& example(config::example sample);

  /// Ends the declaration, taking defaults from `defaults`, a fresh instance of the struct.
  /// Throws std::logic_error if the declaration contradicts itself.
  schema finish(void* defaults);

 protected:
  using accessor = std::function<void*(void*)>;

  /// A codec without its C++ type.
  struct erased_codec {
    value_type (*type)();
    decltype(config::field::read) read;
    decltype(config::field::print) print;
  };

  template <class M>
  static constexpr erased_codec erased{&codec<M>::type,
                                       [](const node& source, void* out, context& ctx) {
                                         return config::read(source, *static_cast<M*>(out), ctx);
                                       },
                                       [](const void* value, const constraints& rules) {
                                         return config::print(*static_cast<const M*>(value), rules);
                                       }};

  void add_all(const schema& base, const accessor& to_base);
  /// An empty name declares the whole value.
  field_builder add_field(std::string_view name, std::string_view doc, accessor member,
                          const erased_codec& codec);
  void add_check(std::string_view field, decltype(condition::problem) problem);
  void add_predicate(std::string_view field, severity level, std::string_view message,
                     std::function<bool(const void*)> holds);

 private:
  schema schema_;
};

template <class T>
struct declared_schema;

/// Declares how `T` is configured. Members give the fields' types, initializers their defaults.
///
/// `require`, `check` and `warn` run once every field has been read without error, and report at
/// `field`. That may be a dotted path, as in "backoff.max", or empty for the whole struct.
template <class T>
class spec : public spec_base {
 public:
  template <class M, class Owner>
  field_builder field(std::string_view name, M Owner::* member, std::string_view doc) {
    const auto find = [member](void* object) -> void* {
      return &(static_cast<T*>(object)->*member);
    };
    return add_field(name, doc, find, erased<M>);
  }

  /// For a component whose whole config is one value, as in `mapping: "..."`.
  template <class M, class Owner>
  field_builder value(M Owner::* member, std::string_view doc) {
    return field({}, member, doc);
  }

  /// Includes the fields and conditions that a base class of `T` declares.
  template <class Base>
  void include() {
    add_all(declared_schema<Base>::get(),
            [](void* object) -> void* { return static_cast<Base*>(static_cast<T*>(object)); });
  }

  /// Reports an error unless `holds(const T&)` is true.
  template <class Predicate>
  void require(std::string_view field, std::string_view message, Predicate holds) {
    add_predicate(field, severity::error, message, on_object(std::move(holds)));
  }

  /// Reports a warning unless `holds(const T&)` is true.
  template <class Predicate>
  void warn(std::string_view field, std::string_view message, Predicate holds) {
    add_predicate(field, severity::warning, message, on_object(std::move(holds)));
  }

  /// Reports the error that `problem(const T&)` returns as a std::optional<std::string>.
  template <class Function>
  void check(std::string_view field, Function problem) {
    add_check(field, on_object(std::move(problem)));
  }

 private:
  template <class Function>
  static auto on_object(Function function) {
    return [function = std::move(function)](const void* object) {
      return std::invoke(function, *static_cast<const T*>(object));
    };
  }
};

template <class T>
concept describes_itself = requires(spec<T>& declaration) { T::describe(declaration); };

/// A type with a static `describe`, or with a free `describe` in its namespace or in `config`.
template <class T>
concept described =
    describes_itself<T> ||
    (std::is_class_v<T> && requires(spec<T>& declaration) { describe(declaration); });

template <described T>
const schema& schema_of() {
  static const schema declared = [] {
    spec<T> declaration;
    if constexpr (describes_itself<T>) {
      T::describe(declaration);
    } else {
      describe(declaration);
    }
    T defaults{};
    return declaration.finish(&defaults);
  }();
  return declared;
}

template <class T>
struct declared_schema {
  static const schema& get() { return schema_of<T>(); }
};

template <described M>
struct codec<M> {
  static value_type type() {
    return {.name = "object", .form = shape::object, .nested = &schema_of<M>};
  }

  static bool read(const node& source, M& out, context& ctx) {
    return read_object(schema_of<M>(), source, &out, ctx);
  }
};

}  // namespace eddy::config
