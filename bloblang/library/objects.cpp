#include <algorithm>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/path.hpp"

namespace eddy::bloblang {
namespace {

std::optional<value> look_up(const call& c) {
  const auto& keys = c.prepared<path>(0);
  if (std::ranges::find(keys, "*") != keys.end()) c.run().spend_throughout(c.target());
  return find_at(c.target(), keys);
}

std::vector<path_view> paths_of(const call& c) {
  std::vector<path_view> paths;
  paths.reserve(c.argument_count());
  for (std::size_t index = 0; index < c.argument_count(); ++index) {
    paths.emplace_back(c.prepared<path>(index));
  }
  return paths;
}

enum class selection : std::uint8_t { only, all_but };

/// Implements `with` and `without`. Paths lead through objects only; any other value on the way is
/// kept whole.
value select(const value& object, selection wanted, std::span<const path_view> paths) {
  value::object kept;
  kept.reserve(wanted == selection::only ? paths.size() : object.members().size());
  for (const auto& member : object.members()) {
    bool named = false;
    std::vector<path_view> inner;
    for (const auto keys : paths) {
      if (keys.front() != member.key()) continue;
      if (keys.size() == 1) named = true;
      if (keys.size() > 1) inner.push_back(keys.subspan(1));
    }
    if (wanted == selection::only ? !named && inner.empty() : named) continue;
    kept.push_back(member);
    if (!inner.empty() && member.content.is_object()) {
      kept.back().content = select(member.content, wanted, inner);
    }
  }
  return kept;
}

outcome set(call& c) {
  const auto& keys = c.prepared<path>(0);
  auto document = c.take_target();
  if (c.outcome_of(1).is_deleted()) {
    erase_at(document, keys);
    return document;
  }
  c.run().check_depth(keys.size() + c[1].depth());
  if (const auto done = set_at(document, keys, c[1]); !done) {
    return c.fail("cannot set the path: " + done.error());
  }
  return document;
}

outcome explode(call& c) {
  const auto& keys = c.prepared<path>(0);
  const auto parts = get_at(c.target(), keys);
  if (!parts.is_array() && !parts.is_object())
    return c.fail_type(type::array | type::object, parts);

  array_builder copies{c.run()};
  for (std::size_t index = 0; index < parts.items().size() + parts.members().size(); ++index) {
    auto copy = c.target();
    c.run().spend_on(copy);
    const auto& part = parts.is_array() ? parts.items()[index] : parts.members()[index].content;
    if (const auto done = set_at(copy, keys, part); !done) {
      return c.fail("cannot set the path: " + done.error());
    }
    copies.add(std::move(copy));
  }
  auto all = copies.finish();
  if (parts.is_array()) return all;
  value::object keyed(parts.members().begin(), parts.members().end());
  for (std::size_t index = 0; auto& member : keyed) member.content = all.items()[index++];
  return keyed;
}

/// Gathers the leaves of a document under their dotted paths.
class collapser {
 public:
  collapser(const execution& run, bool keep_empty) : run_{run}, keep_empty_{keep_empty} {}

  value collapse(const value& document) && {
    visit_parts(document);
    return std::move(leaves_);
  }

 private:
  void visit_parts(const value& container) {
    for (const auto& member : container.members()) visit(member.key(), member.content);
    for (std::size_t index = 0; const auto& item : container.items()) {
      visit(std::to_string(index++), item);
    }
  }

  void visit(std::string_view key, const value& part) {
    const auto outer_length = prefix_.size();
    prefix_ += key;
    if (!part.items().empty() || !part.members().empty()) {
      prefix_ += '.';
      visit_parts(part);
    } else if (keep_empty_ || !(part.is_array() || part.is_object())) {
      run_.check_size(weight_ += prefix_.size() + part.weight());
      leaves_.emplace_back(prefix_, part);
    }
    prefix_.resize(outer_length);
  }

  const execution& run_;
  bool keep_empty_;
  std::string prefix_;
  value::object leaves_;
  std::size_t weight_ = 0;
};

template <class Projection>
outcome list_members(const call& c, Projection part_of) {
  value::array parts;
  parts.reserve(c.members().size());
  for (const auto& member : c.members()) parts.push_back(std::invoke(part_of, member));
  return parts;
}

}  // namespace

void add_objects(library& to) {
  const parameter one_path{.name = "path", .accepts = type::text, .prepare = prepare_path};
  const parameter many_paths{
      .name = "paths", .accepts = type::text, .variadic = true, .prepare = prepare_path};

  to.topic("Objects");
  to.method("get", type::any, "The value at a dotted path, or null.")
      .takes(one_path)
      .is(trait::constant_time, trait::picks_keys)
      .runs([](call& c) -> outcome { return look_up(c).value_or(nullptr); });
  to.method("exists", type::any, "Whether there is a value, even null, at a dotted path.")
      .takes(one_path)
      .is(trait::constant_time, trait::picks_keys)
      .runs([](call& c) -> outcome { return look_up(c).has_value(); });
  to.method("set", type::any, "With a value at a dotted path, or without it for `deleted()`.")
      .takes(one_path)
      .takes("value", type::any)
      .runs(set);
  to.method("with", type::object, "The object with only the given paths.")
      .takes(many_paths)
      .is(trait::picks_keys)
      .runs([](call& c) -> outcome { return select(c.target(), selection::only, paths_of(c)); });
  to.method("without", type::object, "The object without the given paths.")
      .takes(many_paths)
      .runs([](call& c) -> outcome { return select(c.target(), selection::all_but, paths_of(c)); });
  to.method("keys", type::object, "The keys, sorted.").runs([](call& c) {
    return list_members(c, &value::member::name);
  });
  to.method("values", type::object, "The values, in the order of their keys.").runs([](call& c) {
    return list_members(c, &value::member::content);
  });
  to.method("explode", type::object,
            "One copy of the target for each element of the array or object at a path. In each "
            "copy, the path holds just that element.")
      .takes(one_path)
      .runs(explode);
  to.method("collapse", type::array | type::object, "An object of the leaves, by dotted path.")
      .takes({"include_empty", type::boolean, false})
      .runs(
          [](call& c) -> outcome { return collapser{c.run(), c.boolean(0)}.collapse(c.target()); });
}

}  // namespace eddy::bloblang
