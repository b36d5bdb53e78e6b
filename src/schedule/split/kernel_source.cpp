#include "schedule/split/kernel_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <utility>

#include "job_ids.cl.hpp"

namespace firth::schedule {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view blanks = " \t\n";
constexpr std::string_view kernel_for_parts = "firth_for_parts";

bool may_mention(const opencl::SourceText& source, std::string_view flags,
                 std::initializer_list<std::string_view> words) {
  return !source.self_contained || std::ranges::any_of(words, [&](std::string_view word) {
    return source.text.find(word) != nowhere || flags.find(word) != nowhere;
  });
}

// Where `word` next stands by itself, and not as part of a longer name.
std::size_t find_word(std::string_view text, std::string_view word, std::size_t from) {
  const auto is_in_name = [&](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  std::size_t at = text.find(word, from);
  while (at != nowhere && (is_in_name(at - 1) || is_in_name(at + word.size()))) {
    at = text.find(word, at + 1);
  }
  return at;
}

// Just past the parentheses that come next, if that is what comes next.
std::size_t skip_parentheses(std::string_view text, std::size_t from) {
  std::size_t depth = 0;
  for (std::size_t at = text.find_first_not_of(blanks, from); at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (depth == 0) break;
    if (text[at] == ')' && --depth == 0) return at + 1;
  }
  return nowhere;
}

// Just past the brace that opens a function's body, if one follows its parameters.
std::size_t start_of_body(std::string_view text, std::size_t parameters_end) {
  constexpr std::string_view attribute = "__attribute__";
  std::size_t at = text.find_first_not_of(blanks, parameters_end);
  while (at != nowhere && text.substr(at).starts_with(attribute)) {
    at = text.find_first_not_of(blanks, skip_parentheses(text, at + attribute.size()));
  }
  return at != nowhere && text[at] == '{' ? at + 1 : nowhere;
}

// Turns `float* const x` into `float* x`, which can be moved.
std::string with_movable_pointers(std::string parameters) {
  constexpr std::string_view qualifier = "const";
  for (std::size_t at = 0; (at = find_word(parameters, qualifier, at)) != nowhere; ++at) {
    const std::size_t mark = parameters.find_last_of("*,(", at);
    if (mark != nowhere && parameters[mark] == '*') parameters.erase(at, qualifier.size());
  }
  return parameters;
}

}  // namespace

KernelSource::KernelSource(opencl::SourceText source, std::string_view kernel, BuildOptions options)
    : source_(std::move(source)),
      kernel_(kernel),
      options_(std::move(options)),
      may_use_groups_(may_mention(
          source_, options_.flags,
          {"barrier", "get_local_", "get_group_id", "get_num_groups", "work_group_", "sub_group"})),
      may_use_atomics_(
          may_mention(source_, options_.flags, {"atomic", "atom_", "__sync_", "atom."})) {}

Program KernelSource::compile(const Context& context, const std::string& text) const {
  return context.build(opencl::expand_embedded(kernels::job_ids, {}).text + text, options_);
}

Program KernelSource::build(const Context& context) const {
  return compile(context, source_.text);
}

// The kernel's own definition is edited. Another kernel that called it would be simpler, but PoCL
// then gives all work-groups the same `local` variables.
Kernel KernelSource::build_for_parts(const Context& context,
                                     std::span<const detail::Parameter> parameters) const {
  std::string more_parameters;
  std::string moves;
  for (const detail::Parameter& each : parameters) {
    if (each.space == detail::AddressSpace::unknown || each.name.empty()) {
      throw DeviceError(fmt::format(
          "{} does not tell the parameters of {}, so it cannot be given parts of arrays",
          context.device().name(), kernel_));
    }
    if (each.space != detail::AddressSpace::global) continue;
    more_parameters += fmt::format(", ulong firth_before_{}", each.name);
    moves += fmt::format(" {0} = (global void*)((global char*){0} - firth_before_{0});", each.name);
  }

  // Each branch of an #if may have a definition.
  std::string text = source_.text;
  for (std::size_t name = 0; (name = find_word(text, kernel_, name)) != nowhere; ++name) {
    const std::size_t first = name + kernel_.size();
    const std::size_t end = skip_parentheses(text, first);
    const std::size_t body = start_of_body(text, end);
    if (body == nowhere) continue;
    text.insert(body, moves);
    text.replace(
        name, end - name,
        fmt::format("{}{}{})", kernel_for_parts,
                    with_movable_pointers(text.substr(first, end - 1 - first)), more_parameters));
  }
  if (text == source_.text) {
    throw InvalidArgument(fmt::format(
        "the split arrays of {0} are too large for {1} to hold whole, and firth can give it parts "
        "only if the source has `{0}(...) {{` written out, not made by a macro",
        kernel_, context.device().name()));
  }
  return compile(context, text).kernel(kernel_for_parts);
}

Range offsets_for(const Range& job, std::size_t first_row) noexcept {
  constexpr std::size_t low = KernelSource::most_tile_rows;
  const std::size_t rows = job.sizes()[job.dimensions() - 1];
  return {first_row % low, rows % low,
          job.dimensions() | (first_row / low << 2U) | (rows / low << 16U)};
}

}  // namespace firth::schedule
