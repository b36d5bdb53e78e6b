// The arrays of a .mat file of version 7.3. A struct is a group, and in an array of structs each
// field is a dataset of references. Every shape is stored in reverse.
#include <map>
#include <numeric>
#include <utility>

#include "base/encoding.hpp"
#include "formats/hdf5/frames.hpp"
#include "formats/limits.hpp"
#include "formats/matlab/array.hpp"

namespace firth::formats {
namespace {

class Hdf5Array final : public MatArray {
 public:
  explicit Hdf5Array(Hdf5Object object) : object_(std::move(object)) {
    const std::string own = object_.text_attribute("MATLAB_class");
    if (object_.kind() == Hdf5Kind::group) {
      if (own == "struct" || object_.path().empty()) list_fields();
      return;
    }
    if (object_.shape().size() < 2 || object_.number_attribute("MATLAB_empty")) return;
    shape.assign(object_.shape().rbegin(), object_.shape().rend());
    type = object_.type();
    if (object_.kind() != Hdf5Kind::numbers) return;
    if (own == "char") kind = MatKind::text;
    if (own == "double" || own == "single" || own.starts_with("int") || own.starts_with("uint")) {
      kind = MatKind::numbers;
    }
  }

  std::unique_ptr<MatArray> member(std::size_t field, std::size_t element) override {
    if (!is_list_) return std::make_unique<Hdf5Array>(object_.at(fields[field]));
    std::vector<Hdf5Reference>& references = references_[field];
    if (references.empty()) references = object_.at(fields[field]).references(most_events);
    if (element >= references.size()) object_.refuse("has fields of different lengths");
    return std::make_unique<Hdf5Array>(object_.follow(references[element]));
  }

  std::vector<double> values() override { return object_.numbers(count()); }

  std::string letters() override {
    std::string bytes(2 * count(), '\0');
    object_.read(0, 0, object_.shape().front(), SampleType::uint16, bytes.data());
    return decode_line(bytes, "UTF-16LE");
  }

  ReadFrames frames(Layout layout) override {
    std::vector<std::size_t> columns(shape[layout == Layout::planar ? 1 : 0]);
    std::iota(columns.begin(), columns.end(), 0);
    return hdf5_frames(object_, layout, type, std::move(columns));
  }

 private:
  void list_fields() {
    constexpr std::size_t most_fields = 10'000;
    kind = MatKind::structure;
    shape = {1, 1};
    fields = object_.names(most_fields);
    std::erase_if(fields, [](const std::string& name) { return name.starts_with('#'); });
    if (fields.empty()) return;
    const Hdf5Object first = object_.at(fields.front());
    is_list_ = first.kind() == Hdf5Kind::references && first.text_attribute("MATLAB_class").empty();
    if (is_list_) shape.assign(first.shape().rbegin(), first.shape().rend());
  }

  Hdf5Object object_;
  bool is_list_ = false;
  std::map<std::size_t, std::vector<Hdf5Reference>> references_;
};

}  // namespace

std::unique_ptr<MatArray> open_hdf5_array(const os::Path& path) {
  return std::make_unique<Hdf5Array>(Hdf5Object::open(path));
}

}  // namespace firth::formats
