#include "formats/bids/fields.hpp"

#include <utility>

#include "base/encoding.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

Json read_bids_fields(std::span<const os::Path> paths) {
  constexpr std::size_t most_bytes = 2U << 20U;
  constexpr std::size_t most_keys = 1000;  // A table's description lists the levels of a column.
  constexpr std::string_view what = "a BIDS sidecar";
  Json all = Json::object();
  for (const os::Path& path : paths) {
    if (is_stream(path)) reject(path.string(), "is a pipe or device, and not a sidecar");
    const Json fields = parse_json(
        path.string(), decode_file_text(read_whole(path, most_bytes, what)), what, most_keys);
    if (!fields.is_object()) reject(path.string(), "is not a JSON object");
    all.update(fields);
  }
  return all;
}

void add_bids_text(const os::Path& path, std::string text, OutputFiles& files) {
  files.add_later(path, Folders::create,
                  [text = std::move(text)](os::File& file) { file.write(bytes_of(text)); });
}

void add_bids_fields(const os::Path& path, const Json& fields, OutputFiles& files) {
  add_bids_text(path, fields.dump(4, ' ', false, Json::error_handler_t::replace) + '\n', files);
}

}  // namespace firth::formats
