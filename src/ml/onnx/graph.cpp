// The messages of onnx.proto. Each function names the fields that it reads, and skips the rest.
#include "ml/onnx/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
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
  declaration.port.type = element_type(declaration.type).value_or(ElementType::float32);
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

Attribute read_attribute(std::string_view bytes, std::string_view name, Reading& reading) {
  enum : std::uint8_t { f = 2, i = 3, s = 4, t = 5, floats = 7, ints = 8, strings = 9, type = 20 };
  enum : std::uint8_t {
    is_float = 1,
    is_int,
    is_string,
    is_tensor,
    is_floats = 6,
    is_ints,
    is_strings
  };
  float real = 0;
  std::vector<float> reals;
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> words;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == f) real = field->real();
    if (field->number() == floats) field->append_floats(reals);
    if (field->number() == ints) field->append_integers(integers);
    if (field->number() == strings) {
      reading.details.count();
      words.push_back(field->bytes());
    }
  }
  const std::int64_t kind = integer_of(bytes, type).value_or(0);
  if (kind == is_float) return real;
  if (kind == is_int) return integer_of(bytes, i).value_or(0);
  if (kind == is_string) return std::string(part_of(bytes, s).value_or(""));
  if (kind == is_tensor) return read_constant(part_of(bytes, t).value_or(""), reading).second;
  if (kind == is_floats) return reals;
  if (kind == is_ints) return integers;
  if (kind != is_strings) return {};
  if (name == "classlabels_strings") return tensor_of_strings(words, {words.size()}, reading);
  return std::vector<std::string>(words.begin(), words.end());
}

// Returns the graph's outputs.
std::vector<Declaration> read_body(std::string_view bytes, const std::vector<Condition>& conditions,
                                   Reading& reading);

void read_branches(Node& node, const std::map<std::string_view, std::string_view>& attributes,
                   Reading& reading) {
  enum : std::uint8_t { g = 6 };
  if (node.inputs.size() != 1 || node.conditions.size() == deepest_branch) {
    throw InvalidArgument(fmt::format("{} has no one condition, or lies too deep", name_of(node)));
  }
  for (const bool truth : {true, false}) {
    std::vector<Condition> conditions = node.conditions;
    conditions.push_back({node.inputs.front(), truth});
    const auto branch = attributes.find(truth ? "then_branch" : "else_branch");
    const std::vector<Declaration> results =
        read_body(branch == attributes.end() ? "" : part_of(branch->second, g).value_or(""),
                  conditions, reading);
    if (results.size() != node.outputs.size()) {
      throw InvalidArgument(fmt::format("{} and its branches differ in outputs", name_of(node)));
    }
    for (const Declaration& result : results) node.inputs.push_back(result.port.name);
  }
}

Node read_node(std::string_view bytes, const std::vector<Condition>& conditions, Reading& reading) {
  enum : std::uint8_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
  enum : std::uint8_t { attribute_name = 1 };
  reading.nodes.count();
  Node node{.conditions = conditions, .opset = reading.graph.opset.value_or(0)};
  std::map<std::string_view, std::string_view> attributes;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == input || field->number() == output || field->number() == attribute) {
      reading.details.count();
    }
    if (field->number() == input) node.inputs.emplace_back(field->bytes());
    if (field->number() == output) node.outputs.emplace_back(field->bytes());
    if (field->number() == name) node.name = field->bytes();
    if (field->number() == op_type) node.type = field->bytes();
    if (field->number() == attribute) {
      attributes[part_of(field->bytes(), attribute_name).value_or("")] = field->bytes();
    }
  }
  const std::string_view owner = part_of(bytes, domain).value_or("");
  if (!is_standard(owner) && owner != "ai.onnx.ml")
    node.type = fmt::format("{}.{}", owner, node.type);
  if (node.type == "If") {
    read_branches(node, attributes, reading);
    return node;
  }
  for (const auto& [key, value] : attributes) {
    node.attributes.emplace(key, read_attribute(value, key, reading));
  }
  return node;
}

// From a ValueInfoProto, which may come before or after its initializer.
void read_origin(std::string_view bytes, std::map<std::string_view, Origin>& origins) {
  enum : std::uint8_t { name = 1, metadata_props = 4 };
  enum : std::uint8_t { key = 1, value = 2 };
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == metadata_props &&
        part_of(field->bytes(), key) == "pkg.torch.export.graph_signature.InputSpec.kind") {
      origins[part_of(bytes, name).value_or("")] =
          part_of(field->bytes(), value) == "PARAMETER" ? Origin::parameter : Origin::buffer;
    }
  }
}

void add_initializer(std::string_view bytes, bool is_in_branch, Reading& reading) {
  const auto [place, is_new] = reading.graph.constants.insert(read_constant(bytes, reading));
  if (!is_new) {
    throw InvalidArgument(fmt::format("two constants are named {}", in_quotes(place->first)));
  }
  if (!is_in_branch) reading.graph.initializers.emplace(place->first, Origin::unknown);
}

std::vector<Declaration> read_body(std::string_view bytes, const std::vector<Condition>& conditions,
                                   Reading& reading) {
  enum : std::uint8_t {
    node = 1,
    initializer = 5,
    input = 11,
    output = 12,
    value_info = 13,
    sparse_initializer = 15
  };
  Graph& graph = reading.graph;
  std::vector<Declaration> outputs;
  std::map<std::string_view, Origin> origins;
  std::size_t position = 0;
  for (Message message(bytes); const auto field = message.next();) {
    const std::uint64_t number = field->number();
    if (number == node) {
      Node read = read_node(field->bytes(), conditions, reading);
      read.position = position++;
      graph.nodes.push_back(std::move(read));
    }
    if (number == input) graph.inputs.push_back(read_declaration(field->bytes(), reading));
    if (number == output) outputs.push_back(read_declaration(field->bytes(), reading));
    if (number == value_info) read_origin(field->bytes(), origins);
    if (number == initializer) add_initializer(field->bytes(), !conditions.empty(), reading);
    if (number == sparse_initializer) throw InvalidArgument("firth cannot read sparse weights");
  }
  for (const auto& [name, origin] : origins) {
    const auto found = graph.initializers.find(name);
    if (found != graph.initializers.end()) found->second = origin;
  }
  return outputs;
}

// firth has no maps or sequences. A ZipMap's result stays a matrix, with a column for each class,
// and a SequenceAt takes the inputs and attributes of the SplitToSequence before it.
void replace_containers(Graph& graph) {
  constexpr std::int64_t float32 = 1;
  std::map<std::string, Node> splits;
  std::set<std::string> maps;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (node.type == "SplitToSequence" && node.outputs.size() == 1) {
      node.inputs.resize(2);
      const std::string name = node.outputs.front();
      splits[name] = std::move(node);
      continue;
    }
    if (node.type == "SequenceAt" && node.inputs.size() == 2 && splits.contains(node.inputs[0])) {
      const Node& split = splits.at(node.inputs[0]);
      node.inputs = {split.inputs[0], split.inputs[1], node.inputs[1]};
      node.attributes = split.attributes;
    }
    if (node.type == "ZipMap") maps.insert(node.outputs.begin(), node.outputs.end());
    graph.nodes.push_back(std::move(node));
  }
  for (Declaration& output : graph.outputs) {
    if (maps.contains(output.port.name)) output.type = float32;
  }
}

}  // namespace

void Limit::count() {
  if (++counted_ <= most_) return;
  throw InvalidArgument(
      fmt::format("the model is over the limit of {} {}", with_commas(most_), what_));
}

std::optional<ElementType> element_type(std::int64_t code) {
  using enum ElementType;
  constexpr std::array types = {float32, uint8,  int8,    uint16,  int16,   int32,
                                int64,   string, boolean, float32, float32, uint32};
  constexpr std::int64_t float16 = 10;
  if (code < 1 || code > std::ssize(types) || code == float16) return std::nullopt;
  return types[code - 1];
}

std::string type_name(std::int64_t code) {
  constexpr std::array names = {"not a tensor", "float32", "uint8",  "int8",   "uint16",
                                "int16",        "int32",   "int64",  "string", "bool",
                                "float16",      "float64", "uint32", "uint64", "complex64",
                                "complex128",   "bfloat16"};
  if (code >= 0 && code < std::ssize(names)) return names[code];
  return fmt::format("type {}", code);
}

std::string in_quotes(std::string_view name) {
  constexpr std::size_t longest = 120;
  return fmt::format("'{}{}'", decode_line(name.substr(0, longest)),
                     name.size() > longest ? "..." : "");
}

std::string name_of(const Node& node) {
  const bool is_nameless = node.name.empty() && !node.outputs.empty();
  return fmt::format("{} {}", node.type, in_quotes(is_nameless ? node.outputs.front() : node.name));
}

ModelBytes read_model_file(const std::filesystem::path& path) {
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
  return {std::move(bytes), path};
}

Graph read_graph(const ModelBytes& model, const TensorDevice& host) {
  enum : std::uint8_t { body = 7, opset_import = 8 };  // ModelProto
  enum : std::uint8_t { domain = 1, version = 2 };     // OperatorSetIdProto
  const std::string_view bytes = model.bytes;
  Reading reading{host, {.files = {model.path}}};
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
  graph.outputs = read_body(*contents, {}, reading);
  std::erase_if(graph.inputs,
                [&](const Declaration& each) { return graph.constants.contains(each.port.name); });
  replace_containers(graph);
  for (Declaration& output : graph.outputs) {
    if (output.port.type == ElementType::string) output.port.strings = graph.strings;
  }
  if (model.path.empty()) graph.files.clear();
  return std::move(graph);
}

}  // namespace firth::ml::onnx
