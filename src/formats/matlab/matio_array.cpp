// The arrays of a .mat file of version 4 to 7, through matio.
#include <span>
#include <utility>

#include "base/encoding.hpp"
#include "formats/matlab/array.hpp"
#include "formats/matlab/matio.hpp"
#include "formats/matlab/samples.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// What matio has listed of a file.
struct MatioListing {
  MatioListing(os::File opened, const os::WhileWaiting& while_waiting)
      : file(std::move(opened)), places(survey_mat(file, recording_mat_limits, while_waiting)) {}
  MatioListing(const MatioListing&) = delete;
  MatioListing& operator=(const MatioListing&) = delete;

  ~MatioListing() {
    const std::unique_lock lock = os::lock_libraries();
    for (matvar_t* variable : variables) matio->free_variable(variable);
    if (handle != nullptr) matio->close(handle);
  }

  void list() {
    const std::unique_lock lock = os::lock_libraries();
    matio = &require_matio(file.name());
    handle = matio->open(file.name().c_str(), MAT_ACC_RDONLY);
    if (handle == nullptr) refuse_damaged();
    while (matvar_t* const next = matio->next_variable(handle)) variables.push_back(next);
  }

  [[noreturn]] void refuse_damaged() const {
    reject(file.name(), "is not a MATLAB file, or is damaged");
  }

  os::File file;
  MatPlaces places;
  const Matio* matio = nullptr;
  mat_t* handle = nullptr;
  std::vector<matvar_t*> variables;
};

SampleType matio_sample_type(matio_classes kind) {
  if (kind == MAT_C_SINGLE) return SampleType::float32;
  if (kind == MAT_C_INT8 || kind == MAT_C_UINT8 || kind == MAT_C_INT16) return SampleType::int16;
  if (kind == MAT_C_UINT16) return SampleType::uint16;
  return kind == MAT_C_INT32 ? SampleType::int32 : SampleType::float64;
}

class MatioArray final : public MatArray {
 public:
  // The file's variables. What has no name is MATLAB's own record of the file's objects.
  explicit MatioArray(std::shared_ptr<MatioListing> listing)
      : listing_(std::move(listing)), members_(listing_->variables) {
    kind = MatKind::structure;
    shape = {1, 1};
    for (const matvar_t* each : members_) {
      fields.push_back(each->name == nullptr ? "" : decode_field(each->name));
    }
  }

  MatioArray(std::shared_ptr<MatioListing> listing, matvar_t* variable,
             std::vector<std::size_t> key)
      : listing_(std::move(listing)), variable_(variable), key_(std::move(key)) {
    if (variable == nullptr || variable->dims == nullptr || variable->rank < 2) return;
    shape.assign(variable->dims, variable->dims + variable->rank);
    const matio_classes own = variable->class_type;
    type = matio_sample_type(own);
    if (variable->isComplex != 0 || variable->isLogical != 0) return;
    if (own >= MAT_C_DOUBLE && own <= MAT_C_UINT64) kind = MatKind::numbers;
    if (own == MAT_C_CHAR) kind = MatKind::text;
    if (own == MAT_C_STRUCT) list_fields();
  }

  std::unique_ptr<MatArray> member(std::size_t field, std::size_t element) override {
    const std::size_t index = (element * fields.size()) + field;
    if (index >= members_.size()) listing_->refuse_damaged();
    std::vector<std::size_t> key = key_;
    key.push_back(index);
    return std::make_unique<MatioArray>(listing_, members_[index], std::move(key));
  }

  std::vector<double> values() override {
    const std::unique_lock lock = os::lock_libraries();
    std::vector<double> numbers = read_matio_numbers(*listing_->handle, *variable_, count());
    if (numbers.size() != count()) listing_->refuse_damaged();
    return numbers;
  }

  std::string letters() override {
    const std::unique_lock lock = os::lock_libraries();
    if (!read_matio_data(*listing_->handle, *variable_)) return {};
    const std::string_view bytes(static_cast<const char*>(variable_->data), variable_->nbytes);
    const matio_types stored = variable_->data_type;
    if (stored == MAT_T_UINT16 || stored == MAT_T_UTF16) return decode_line(bytes, "UTF-16LE");
    return decode_field(bytes);
  }

  ReadFrames frames(Layout layout) override {
    const auto place = listing_->places.find(key_);
    if (place == listing_->places.end()) listing_->refuse_damaged();
    const std::uint64_t channels = shape[layout == Layout::planar ? 1 : 0];
    return mat_frames({listing_, &listing_->file}, place->second,
                      {0, type, channels, layout, count() / channels});
  }

 private:
  void list_fields() {
    const std::unique_lock lock = os::lock_libraries();
    kind = MatKind::structure;
    char* const* const names = listing_->matio->field_names(variable_);
    if (names == nullptr || variable_->data == nullptr) return;
    for (const char* name : std::span(names, listing_->matio->count_fields(variable_))) {
      fields.push_back(name == nullptr ? "" : decode_field(name));
    }
    members_ = {static_cast<matvar_t**>(variable_->data), variable_->nbytes / sizeof(matvar_t*)};
  }

  std::shared_ptr<MatioListing> listing_;
  matvar_t* variable_ = nullptr;
  std::vector<std::size_t> key_;
  std::span<matvar_t*> members_;
};

}  // namespace

std::unique_ptr<MatArray> open_matio_array(os::File file, const os::WhileWaiting& while_waiting) {
  const auto listing = std::make_shared<MatioListing>(std::move(file), while_waiting);
  listing->list();
  return std::make_unique<MatioArray>(listing);
}

}  // namespace firth::formats
