// The messages of onnx.proto. Each function names the fields that it reads, and skips the rest.
#include "ml/onnx/graph.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/aligned_buffer.hpp"
#include "base/encoding.hpp"
#include "base/os/file.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "ml/onnx/constants.hpp"
#include "ml/onnx/wire.hpp"

namespace firth::ml::onnx {
namespace {

bool is_standard(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

// The message or string in one field of a message.
std::optional<std::string_view> part_of(std::string_view bytes, std::uint64_t number) {
  std::optional<std::string_view> part;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == number) part = field->bytes();
  }
  return part;
}

std::optional<std::int64_t> integer_of(std::string_view bytes, std::uint64_t number) {
  std::optional<std::int64_t> value;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == number) value = field->integer();
  }
  return value;
}

Declaration read_declaration(std::string_view bytes, Reading& reading) {
  enum : std::uint8_t { name = 1, type = 2 };        // ValueInfoProto
  enum : std::uint8_t { tensor_type = 1 };           // TypeProto
  enum : std::uint8_t { elem_type = 1, shape = 2 };  // TypeProto.Tensor
  enum : std::uint8_t { dim = 1 };                   // TensorShapeProto
  enum : std::uint8_t { dim_value = 1 };             // TensorShapeProto.Dimension
  reading.details.count();
  const std::string_view tensor =
      part_of(part_of(bytes, type).value_or(""), tensor_type).value_or("");
  const std::optional<std::string_view> axes = part_of(tensor, shape);
  Declaration declaration{{std::string(part_of(bytes, name).value_or("")), {}},
                          integer_of(tensor, elem_type).value_or(0),
                          axes.has_value()};
  for (Message message(axes.value_or("")); const auto field = message.next();) {
    if (field->number() != dim) continue;
    reading.details.count();
    // Some tools write −1 for a free length.
    const std::int64_t length = integer_of(field->bytes(), dim_value).value_or(-1);
    declaration.port.shape.push_back(length < 0 ? std::nullopt
                                                : std::optional<std::size_t>(length));
  }
  return declaration;
}

Attribute read_attribute(std::string_view bytes, Reading& reading) {
  enum : std::uint8_t { f = 2, i = 3, s = 4, t = 5, floats = 7, ints = 8, type = 20 };
  enum : std::uint8_t { is_float = 1, is_int, is_string, is_tensor, is_floats = 6, is_ints };
  float real = 0;
  std::vector<float> reals;
  std::vector<std::int64_t> integers;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == f) real = field->real();
    if (field->number() == floats) field->append_floats(reals);
    if (field->number() == ints) field->append_integers(integers);
  }
  const std::int64_t kind = integer_of(bytes, type).value_or(0);
  if (kind == is_float) return real;
  if (kind == is_int) return integer_of(bytes, i).value_or(0);
  if (kind == is_string) return std::string(part_of(bytes, s).value_or(""));
  if (kind == is_tensor) return read_constant(part_of(bytes, t).value_or(""), reading).second;
  if (kind == is_floats) return reals;
  if (kind == is_ints) return integers;
  return {};
}

Node read_node(std::string_view bytes, Reading& reading) {
  enum : std::uint8_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
  enum : std::uint8_t { attribute_name = 1 };
  reading.nodes.count();
  Node node;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == input || field->number() == output || field->number() == attribute) {
      reading.details.count();
    }
    if (field->number() == input) node.inputs.emplace_back(field->bytes());
    if (field->number() == output) node.outputs.emplace_back(field->bytes());
    if (field->number() == name) node.name = field->bytes();
    if (field->number() == op_type) node.type = field->bytes();
    if (field->number() == attribute) {
      node.attributes[std::string(part_of(field->bytes(), attribute_name).value_or(""))] =
          read_attribute(field->bytes(), reading);
    }
  }
  const std::string_view owner = part_of(bytes, domain).value_or("");
  if (!is_standard(owner)) node.type = fmt::format("{}.{}", owner, node.type);
  return node;
}

void read_body(std::string_view bytes, Reading& reading) {
  enum : std::uint8_t {
    node = 1,
    initializer = 5,
    input = 11,
    output = 12,
    sparse_initializer = 15
  };
  Graph& graph = reading.graph;
  for (Message message(bytes); const auto field = message.next();) {
    const std::uint64_t number = field->number();
    if (number == node) graph.nodes.push_back(read_node(field->bytes(), reading));
    if (number == input) graph.inputs.push_back(read_declaration(field->bytes(), reading));
    if (number == output) graph.outputs.push_back(read_declaration(field->bytes(), reading));
    if (number == sparse_initializer) throw InvalidArgument("firth cannot read sparse weights");
    if (number != initializer) continue;
    const auto [place, is_new] = graph.constants.insert(read_constant(field->bytes(), reading));
    if (!is_new)
      throw InvalidArgument(fmt::format("two constants are named {}", in_quotes(place->first)));
  }
  std::erase_if(graph.inputs,
                [&](const Declaration& each) { return graph.constants.contains(each.port.name); });
}

std::string read_model_file(const os::Path& path) {
  const os::FileKind kind = os::status_of(path).kind;
  if (kind == os::FileKind::folder || kind == os::FileKind::stream) {
    throw InvalidArgument("a model must be an ordinary file");
  }
  const os::File file = os::File::open_to_read(path);
  const std::uint64_t size = file.status().size;
  if (size == 0) throw InvalidArgument("the file is empty");
  require_memory(2 * size, "a model");
  std::string bytes(size, '\0');
  file.read_at(0, std::as_writable_bytes(std::span(bytes)));
  if (bytes.starts_with("PK")) {
    throw InvalidArgument(
        "this is a zip archive, as torch.save() writes, and not an ONNX model; "
        "make one with torch.onnx.export()");
  }
  return bytes;
}

}  // namespace

void Limit::count() {
  if (++counted_ <= most_) return;
  throw InvalidArgument(
      fmt::format("the model is over the limit of {} {}", with_commas(most_), what_));
}

std::string type_name(std::int64_t type) {
  constexpr std::array names = {"not a tensor", "float32", "uint8",  "int8",   "uint16",
                                "int16",        "int32",   "int64",  "string", "bool",
                                "float16",      "float64", "uint32", "uint64", "complex64",
                                "complex128",   "bfloat16"};
  if (type >= 0 && type < std::ssize(names)) return names[type];
  return fmt::format("type {}", type);
}

std::string in_quotes(std::string_view name) {
  constexpr std::size_t longest = 120;
  return fmt::format("'{}{}'", decode_line(name.substr(0, longest)),
                     name.size() > longest ? "..." : "");
}

Graph read_graph(const std::filesystem::path& path, const TensorDevice& host) {
  enum : std::uint8_t { body = 7, opset_import = 8 };  // ModelProto
  enum : std::uint8_t { domain = 1, version = 2 };     // OperatorSetIdProto
  const std::string bytes = read_model_file(path);
  Reading reading{host, {.files = {path}}};
  Graph& graph = reading.graph;
  bool has_opset = false;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() != opset_import) continue;
    has_opset = true;
    if (is_standard(part_of(field->bytes(), domain).value_or(""))) {
      graph.opset = integer_of(field->bytes(), version).value_or(0);
    }
  }
  const std::optional<std::string_view> contents = part_of(bytes, body);
  if (!contents || !has_opset) {
    throw InvalidArgument(fmt::format("the file has no {}: it is cut off, or is not an ONNX model",
                                      contents ? "opset" : "graph"));
  }
  read_body(*contents, reading);
  return std::move(graph);
}

}  // namespace firth::ml::onnx
