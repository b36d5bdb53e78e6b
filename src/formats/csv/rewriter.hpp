#pragma once

#include <memory>

#include "formats/csv/survey.hpp"

namespace firth::formats {

/// Rates that stand side by side must all be divided by one whole number.
[[nodiscard]] bool can_rewrite_csv(const CsvTable& table, const OutputRequest& request);

/// Writes a table again as it was saved, with new samples. Its other columns are read from
/// `source` as the rows go by. Both must outlive the writer.
[[nodiscard]] std::unique_ptr<Writer> make_csv_rewriter(const os::File& source,
                                                        const CsvTable& table,
                                                        const OutputRequest& request,
                                                        OutputFiles& files);

}  // namespace firth::formats
