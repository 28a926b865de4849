#include "drivers/sqlite/format.hpp"
#include "fuzz.hpp"

void fuzz(std::string_view input) {
    std::vector<millrace::driver::Header> headers;
    if (!millrace::sqlite::unpack_headers(input, headers)) return;
    std::string packed;
    millrace::sqlite::pack_headers(headers, packed);
    require(packed == input, "headers pack as they were");
}
