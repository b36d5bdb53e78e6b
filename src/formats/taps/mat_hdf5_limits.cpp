// Walks a version 7.3 file as matio will: a struct is a group, and a cell a data set of references.
// A link or a reference back to its own container would nest without end.
#include <cstdint>
#include <string>
#include <vector>

#include "formats/parsing.hpp"
#include "formats/taps/mat_limits.hpp"

namespace firth::formats {
namespace {

// HDF5 takes ten times as long over an object as matio does over an array of version 5.
constexpr std::size_t most_hdf5_objects = 10'000;

// What is needed of HDF5's interface, which is the same in every version from 1.10 on. It is
// declared here so that a build needs only matio's header.
struct Hdf5 {
  using Id = std::int64_t;
  using Reference = std::uint64_t;
  using VisitLink = int(Id group, const char* name, const void* link, void* data);

  static constexpr Id defaults = 0;
  static constexpr int group_type = 2;
  static constexpr int data_set_type = 5;
  static constexpr int reference_class = 7;

  const os::Library& library;

  template <class Function>
  [[nodiscard]] Function* find(const char* name, const char* older_name = "") const {
    auto* const function = library.find<Function*>(name);
    return function != nullptr ? function : library.find<Function*>(older_name);
  }

  int (*set_error_report)(Id, void*, void*) = find<int(Id, void*, void*)>("H5Eset_auto2");
  Id (*open_file)(const char*, unsigned, Id) = find<Id(const char*, unsigned, Id)>("H5Fopen");
  Id (*open_object)(Id, const char*, Id) = find<Id(Id, const char*, Id)>("H5Oopen");
  Id (*follow)(Id, Id, int, const void*) = find<Id(Id, Id, int, const void*)>("H5Rdereference2");
  int (*release)(Id) = find<int(Id)>("H5Idec_ref");
  int (*type_of_object)(Id) = find<int(Id)>("H5Iget_type");
  int (*each_link)(Id, int, int, void*, VisitLink*,
                   void*) = find<int(Id, int, int, void*, VisitLink*, void*)>("H5Literate2",
                                                                              "H5Literate");
  Id (*type_of_data)(Id) = find<Id(Id)>("H5Dget_type");
  int (*class_of)(Id) = find<int(Id)>("H5Tget_class");
  std::size_t (*size_of)(Id) = find<std::size_t(Id)>("H5Tget_size");
  Id (*space_of)(Id) = find<Id(Id)>("H5Dget_space");
  std::int64_t (*points_in)(Id) = find<std::int64_t(Id)>("H5Sget_simple_extent_npoints");
  int (*read)(Id, Id, Id, Id, Id, void*) = find<int(Id, Id, Id, Id, Id, void*)>("H5Dread");
};

class Hdf5Handle {
 public:
  Hdf5Handle(const Hdf5& hdf5, Hdf5::Id id) : hdf5_(hdf5), id_(id) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;

  ~Hdf5Handle() {
    if (id_ >= 0) hdf5_.release(id_);
  }

  [[nodiscard]] Hdf5::Id id() const noexcept { return id_; }

 private:
  const Hdf5& hdf5_;
  Hdf5::Id id_;
};

// NOLINTBEGIN(misc-no-recursion): it stops at the limit of depth.
class Hdf5Walker {
 public:
  Hdf5Walker(const Hdf5& hdf5, const std::string& path) : hdf5_(hdf5), path_(path) {}

  void visit(const Hdf5Handle& object, std::size_t depth) {
    if (depth > deepest_mat_nesting + 1) reject_large_mat(path_, most_hdf5_objects);
    if (object.id() < 0) return;  // matio will not get further either.
    const int type = hdf5_.type_of_object(object.id());
    if (type == Hdf5::group_type) visit_members(object.id(), depth);
    if (type == Hdf5::data_set_type) visit_references(object.id(), depth);
  }

 private:
  void count(std::uint64_t objects) {
    if (objects > most_hdf5_objects - objects_) reject_large_mat(path_, most_hdf5_objects);
    objects_ += objects;
  }

  void visit_members(Hdf5::Id group, std::size_t depth) {
    std::vector<std::string> names;
    const auto add = [](Hdf5::Id, const char* name, const void*, void* data) noexcept {
      auto& found = *static_cast<std::vector<std::string>*>(data);
      found.emplace_back(name);
      return found.size() > most_hdf5_objects ? 1 : 0;
    };
    hdf5_.each_link(group, 0, 0, nullptr, add, &names);
    count(names.size());
    for (const std::string& name : names) {
      // These hold what references lead to, and MATLAB's own record of objects.
      if (depth == 0 && (name == "#refs#" || name == "#subsystem#")) continue;
      visit({hdf5_, hdf5_.open_object(group, name.c_str(), Hdf5::defaults)}, depth + 1);
    }
  }

  void visit_references(Hdf5::Id data_set, std::size_t depth) {
    const Hdf5Handle type(hdf5_, hdf5_.type_of_data(data_set));
    if (hdf5_.class_of(type.id()) != Hdf5::reference_class) return;
    const Hdf5Handle space(hdf5_, hdf5_.space_of(data_set));
    const auto points = static_cast<std::uint64_t>(hdf5_.points_in(space.id()));
    count(points);
    std::vector<Hdf5::Reference> references(points);
    if (hdf5_.size_of(type.id()) != sizeof(Hdf5::Reference) ||
        hdf5_.read(data_set, type.id(), Hdf5::defaults, Hdf5::defaults, Hdf5::defaults,
                   references.data()) < 0) {
      reject(path_, "is damaged");
    }
    for (const Hdf5::Reference& reference : references) {
      visit({hdf5_, hdf5_.follow(data_set, Hdf5::defaults, 0, &reference)}, depth + 1);
    }
  }

  const Hdf5& hdf5_;
  const std::string& path_;
  std::size_t objects_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

void check_hdf5_mat_limits(const std::string& path, const os::Library& matio) {
  const Hdf5 hdf5{matio};
  if (hdf5.follow == nullptr || hdf5.each_link == nullptr) {
    reject(path,
           "is of version 7.3, and the matio library was built without HDF5 1.10 or later; "
           "use save -v7");
  }
  hdf5.set_error_report(Hdf5::defaults, nullptr, nullptr);
  const Hdf5Handle file(hdf5, hdf5.open_file(path.c_str(), 0, Hdf5::defaults));
  if (file.id() < 0) reject(path, "is cut off or damaged");
  Hdf5Walker(hdf5, path).visit({hdf5, hdf5.open_object(file.id(), "/", Hdf5::defaults)}, 0);
}

}  // namespace firth::formats
