#include "console.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "firth/error.hpp"
#include "firth/terminal.hpp"
#include "firth/words.hpp"

namespace firth::cli {
namespace {

struct JsonMaker {
  Json operator()(std::monostate /*null*/) const { return nullptr; }
  Json operator()(const std::filesystem::path& path) const { return path.string(); }
  Json operator()(const auto& scalar) const { return scalar; }

  Json operator()(const PlainList& list) const {
    Json array = Json::array();
    for (const PlainValue& item : list) array.push_back(json_of(item));
    return array;
  }

  Json operator()(const PlainObject& fields) const {
    Json object = Json::object();
    for (const PlainField& field : fields) object[std::string(field.name)] = json_of(field.value);
    return object;
  }
};

std::string printable_lines(std::string_view text) {
  std::string lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    lines += printable_line(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return lines + printable_line(text);
}

void write_output(std::string_view text) {
  if (!detail::write_text(detail::StandardStream::output, text)) {
    throw FileError("cannot write to standard output");
  }
}

void write_error(std::string_view text) noexcept {
  // There is nowhere left to report a failure to.
  static_cast<void>(detail::write_text(detail::StandardStream::error, text));
}

}  // namespace

Json json_of(const PlainValue& value) {
  return std::visit(JsonMaker(), value.content);
}

void print(std::string_view text) {
  write_output(printable_lines(text));
}

void print_json(const Json& object) {
  write_output(object.dump(2, ' ', true, Json::error_handler_t::replace) + '\n');
}

void print_plain_as_json(const PlainValue& object) {
  print_json(json_of(object));
}

void print_message(std::string_view text) {
  write_error(printable_lines(text));
}

void print_over_line(std::string_view text) noexcept {
  write_error("\r");
  write_error(text);
}

void print_warning(std::string_view warning) {
  write_error(fmt::format("firth: warning: {}\n", printable_line(warning)));
}

void print_json_error(std::string_view message) {
  print_json({{"error", message}});
}

}  // namespace firth::cli
