#include "formats/hdf5/output.hpp"

#include <algorithm>
#include <type_traits>

#include "formats/hdf5/library.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

class Hdf5Builder final : public Hdf5Output {
 public:
  Hdf5Builder(const Hdf5Turn& hdf5, Hdf5Storage& storage)
      : hdf5_(hdf5),
        storage_(storage),
        file_(hdf5.own(hdf5->new_file("-", replace, *timeless("H5P_CLS_FILE_CREATE_ID_g"),
                                      *hdf5.storage_options()))),
        text_type_(hdf5.own(hdf5->copy_type(hdf5->constant("H5T_C_S1_g")))) {
    hdf5.check(hdf5->set_size(*text_type_, H5T_VARIABLE));
    hdf5.check(hdf5->set_encoding(*text_type_, H5T_CSET_UTF8));
  }

  void add_group(const std::string& path) override {
    const Hdf5Id group = hdf5_.own(hdf5_->new_group(
        *file_, path.c_str(), H5P_DEFAULT, *timeless("H5P_CLS_GROUP_CREATE_ID_g"), H5P_DEFAULT));
  }

  void add_link(const std::string& path, const std::string& target) override {
    hdf5_.check(hdf5_->new_link(target.c_str(), *file_, path.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  }

  void add_dataset(const std::string& path, const Hdf5Values& values) override {
    with_values(values, [&](hid_t type, hid_t space, const void* from) {
      const Hdf5Id dataset = new_dataset(path, type, space, *timeless(dataset_class));
      hdf5_.check(hdf5_->write_dataset(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, from));
    });
  }

  void add_attribute(const std::string& path, const char* name, const Hdf5Values& values) override {
    const Hdf5Id object = hdf5_.own(hdf5_->open_object(*file_, path.c_str(), H5P_DEFAULT));
    with_values(values, [&](hid_t type, hid_t space, const void* from) {
      const Hdf5Id attribute =
          hdf5_.own(hdf5_->new_attribute(*object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
      hdf5_.check(hdf5_->write_attribute(*attribute, type, from));
    });
  }

  void add_samples(const std::string& path, SampleType type,
                   const std::vector<std::uint64_t>& shape, std::uint64_t offset) override {
    const Hdf5Id options = timeless(dataset_class);
    hdf5_.check(hdf5_->set_allocation_time(*options, H5D_ALLOC_TIME_EARLY));
    hdf5_.check(hdf5_->set_fill_time(*options, H5D_FILL_TIME_NEVER));
    storage_.next_values = offset;
    const Hdf5Id dataset =
        new_dataset(path, hdf5_->type_of(type), *space({shape.begin(), shape.end()}), *options);
    storage_.next_values = 0;
    if (shape.front() > 0 && hdf5_->dataset_offset(*dataset) != offset) {
      reject(storage_.file.name(), "this version of HDF5 does not leave samples in their place");
    }
  }

 private:
  static constexpr unsigned replace = 2;  // H5F_ACC_TRUNC, which calls into the library.
  static constexpr const char* dataset_class = "H5P_CLS_DATASET_CREATE_ID_g";

  // Without time stamps, the same job gives the same bytes.
  [[nodiscard]] Hdf5Id timeless(const char* name) const {
    Hdf5Id options = hdf5_.options(name);
    hdf5_.check(hdf5_->set_time_stamps(*options, false));
    return options;
  }

  [[nodiscard]] Hdf5Id space(const std::vector<hsize_t>& shape) const {
    return hdf5_.own(hdf5_->new_space(static_cast<int>(shape.size()), shape.data(), nullptr));
  }

  [[nodiscard]] Hdf5Id new_dataset(const std::string& path, hid_t type, hid_t space,
                                   hid_t options) const {
    return hdf5_.own(
        hdf5_->new_dataset(*file_, path.c_str(), type, space, H5P_DEFAULT, options, H5P_DEFAULT));
  }

  // A value as the library takes it, and the type that it then has.
  static double stored(double value) { return value; }
  static std::int32_t stored(std::int32_t value) { return value; }
  static const char* stored(const std::string& text) { return text.c_str(); }

  [[nodiscard]] hobj_ref_t stored(const Hdf5Path& object) const {
    hobj_ref_t reference = 0;
    hdf5_.check(hdf5_->new_reference(&reference, *file_, object.path.c_str(), H5R_OBJECT, -1));
    return reference;
  }

  template <class Value>
  [[nodiscard]] hid_t stored_type() const {
    if constexpr (Sample<Value>) return hdf5_->type_of(sample_type_of<Value>);
    return std::is_same_v<Value, std::string> ? *text_type_ : hdf5_->reference_type();
  }

  using Write = std::function<void(hid_t type, hid_t space, const void* from)>;

  template <class Value>
  void store(const Value& value, const Write& write) const {
    const auto one = stored(value);
    write(stored_type<Value>(), *space({}), static_cast<const void*>(&one));
  }

  template <class Value>
  void store(const std::vector<Value>& values, const Write& write) const {
    std::vector<decltype(stored(values.front()))> all;
    all.reserve(values.size());
    for (const Value& value : values) all.push_back(stored(value));
    write(stored_type<Value>(), *space({values.size()}), static_cast<const void*>(all.data()));
  }

  void with_values(const Hdf5Values& values, const Write& write) const {
    std::visit([&](const auto& held) { store(held, write); }, values);
  }

  const Hdf5Turn& hdf5_;
  Hdf5Storage& storage_;
  Hdf5Id file_;
  Hdf5Id text_type_;
};

}  // namespace

void require_hdf5(const os::File& file) {
  Hdf5Storage storage{file};
  const Hdf5Turn turn(storage);
}

void write_hdf5(os::File& file, std::uint64_t samples_end,
                const std::function<void(Hdf5Output&)>& describe) {
  Hdf5Storage storage{file, &file};
  const Hdf5Turn hdf5(storage);
  {
    Hdf5Builder builder(hdf5, storage);
    storage.end = std::max(samples_end, hdf5_header_bytes);
    describe(builder);
  }
  hdf5.check(0);  // Most is written as the file is closed.
}

}  // namespace firth::formats
