#include "drivers/aws/profiles.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/text.hpp"

namespace millrace::aws {
namespace {

constexpr std::size_t largest_file = std::size_t{16} << 20U;

using Sections = std::map<std::string, Fields>;

Sections parse(std::string_view text, const std::string& path) {
    Sections sections;
    Fields* section = nullptr;
    auto last_indent = npos;
    int number = 0;
    for (const auto whole : split(text, '\n')) {
        ++number;
        const auto line = trim(without_line_marks(whole));
        if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
        // A deeper line belongs to the setting above it, such as `s3 =`, and we need none of those.
        const auto indent = whole.find_first_not_of(" \t");
        if (indent > last_indent) continue;
        if (line.starts_with('[') && line.find(']') != npos) {
            section = &sections[std::string{trim(line.substr(1, line.find(']') - 1))}];
            last_indent = npos;
            continue;
        }
        const auto equals = line.find_first_of("=:");
        if (section == nullptr || equals == npos) {
            throw Error{ErrorCode::invalid_argument,
                        fmt::format("line {} of {} is neither a [profile] nor a setting in one", number, quote(path))};
        }
        const auto name = lower(trim(line.substr(0, equals)));
        auto value = line.substr(equals + 1);
        // A command may have these characters in its arguments.
        if (name != "credential_process") {
            for (const char* mark : {" #", " ;", "\t#", "\t;"}) value = value.substr(0, value.find(mark));
        }
        (*section)[name] = trim(value);
        last_indent = indent;
    }
    return sections;
}

Sections read_sections(const Fields& environment, std::string_view variable, const char* usual) {
    auto path = value_of(environment, variable);
    if (path.empty()) path = usual;
    if (path.starts_with("~/")) {
        const auto home = value_of(environment, "HOME");
        if (home.empty()) return {};
        path.replace(0, 1, home);
    }
    if (access(path.c_str(), F_OK) != 0) return {};
    return parse(read_file("the AWS profiles", path), path);
}

}  // namespace

std::string Profile::operator[](std::string_view name) const {
    return value_of(credentials.contains(name) ? credentials : config, name);
}

Profiles read_profiles(const Fields& environment) {
    Profiles profiles;
    for (auto& [name, fields] : read_sections(environment, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")) {
        profiles[name].credentials = std::move(fields);
    }
    for (auto& [heading, fields] : read_sections(environment, "AWS_CONFIG_FILE", "~/.aws/config")) {
        constexpr std::string_view prefix = "profile ";
        if (heading != "default" && !heading.starts_with(prefix)) continue;
        auto name = trim(std::string_view{heading}.substr(heading == "default" ? 0 : prefix.size()));
        if (name.size() > 2 && name.starts_with('"') && name.ends_with('"')) name = name.substr(1, name.size() - 2);
        profiles[std::string{name}].config = std::move(fields);
    }
    return profiles;
}

std::string read_file(std::string_view what, const std::string& path) {
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "re"), close};
    std::string text;
    for (int c = 0; file && text.size() < largest_file && (c = std::fgetc(file.get())) != EOF;) {
        text += static_cast<char>(c);
    }
    if (file && std::feof(file.get()) != 0) return text;
    const auto why = std::generic_category().message(text.size() < largest_file ? errno : EFBIG);
    throw Error{ErrorCode::denied, fmt::format("cannot read {} in {}: {}", what, quote(path), why)};
}

}  // namespace millrace::aws
