#include <fstream>
#include <map>
#include <sstream>

#include "drivers/sqlite/driver.hpp"
#include "sqlite/fixture.hpp"
#include "support/errors.hpp"

namespace sqlite_test {
namespace {

namespace fs = std::filesystem;
using support::fails_with;
using testing::IsEmpty;

std::unique_ptr<Driver> driver_for(const std::string& url) {
    return millrace::sqlite::make_driver(millrace::Url::parse(url));
}

std::map<fs::path, std::string> contents_of(const fs::path& folder) {
    std::map<fs::path, std::string> files;
    for (const auto& entry : fs::directory_iterator{folder}) {
        std::ostringstream bytes;
        bytes << std::ifstream{entry.path()}.rdbuf();
        files[entry.path()] = bytes.str();
    }
    return files;
}

void expect_refused_untouched(std::unique_ptr<Driver> driver, const fs::path& folder, const std::string& words) {
    const auto before = contents_of(folder);
    EXPECT_THAT([&] { driver->prepare(jobs(), Declare::yes, soon()); }, fails_with(ErrorCode::corrupt, words));
    EXPECT_EQ(publish(*driver, {"a"}).at(0).code(), ErrorCode::corrupt);
    EXPECT_EQ((Reader{*driver, 1}.await_down().code()), ErrorCode::corrupt);
    driver.reset();
    EXPECT_TRUE(contents_of(folder) == before);
}

TEST(SqliteUrl, WhatCannotWorkIsRefusedByName) {
    const std::map<std::string, std::string> cases{{"sqlite:", "needs a path"},
                                                   {"sqlite::memory:", "use memory:"},
                                                   {"sqlite://jobs.db", "no host"},
                                                   {"sqlite://ada:pw@/jobs.db", "no host or login"},
                                                   {"sqlite:a.db?mode=ro", "max_bytes"},
                                                   {"sqlite:a.db?max_bytes=0", "a positive size"},
                                                   {"sqlite:a.db?max_bytes=-5", "a positive size"},
                                                   {"sqlite:a.db?max_bytes=9000000XB", "a positive size"},
                                                   {"sqlite:a.db?max_bytes=99999999999TiB", "a positive size"}};
    for (const auto& entry : cases) {
        EXPECT_THAT([&] { driver_for(entry.first); }, fails_with(ErrorCode::invalid_argument, entry.second));
    }
}

TEST_F(Sqlite, APathIsResolvedAtOnceAndNeverReadAsAUri) {
    const auto start = fs::current_path();
    fs::current_path(folder());
    const auto driver = driver_for("sqlite:file:x%3Fmode=memory");
    fs::current_path(start);
    EXPECT_THAT(publish(*driver, {"a"}), IsEmpty());
    EXPECT_TRUE(fs::exists(folder() / "file:x?mode=memory"));
}

TEST_F(Sqlite, AMissingFolderOrAFolderForAFileIsNamed) {
    const auto prepare = [](const fs::path& path) {
        return [path] { driver_for("sqlite:" + path.string())->prepare(jobs(), Declare::yes, soon()); };
    };
    EXPECT_THAT(prepare(folder() / "no" / "jobs.db"), fails_with(ErrorCode::not_found, "folder does not exist"));
    EXPECT_THAT(prepare(folder()), fails_with(ErrorCode::invalid_argument, "it is a folder"));
}

TEST_F(Sqlite, NewFilesArePrivate) {
    const auto driver = open();
    publish(*driver, {"a"});
    EXPECT_EQ(std::distance(fs::directory_iterator{folder()}, {}), 4);
    for (const auto& entry : fs::directory_iterator{folder()}) {
        EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << entry;
    }
}

TEST_F(Sqlite, AnEmptyFileBecomesAQueueFile) {
    std::ofstream{file()}.flush();
    EXPECT_THAT(publish(*open(), {"a"}), IsEmpty());
}

TEST_F(Sqlite, AFileOfAnotherKindIsRefusedUntouched) {
    std::ofstream{file()} << "x";
    expect_refused_untouched(open(), folder(), "not a Millrace queue file");
    std::ofstream{file()} << std::string(9000, '\0');
    expect_refused_untouched(open(), folder(), "not a database");
}

TEST_F(Sqlite, AnotherProgramsDatabaseIsRefusedUntouched) {
    std::ofstream{file()}.flush();
    sql("CREATE TABLE notes (text)");
    sql("PRAGMA journal_mode = WAL");
    expect_refused_untouched(open(), folder(), "not a Millrace queue file");
}

TEST_F(Sqlite, ANewerFormatIsRefusedUntouched) {
    publish(*open(), {"a"});
    sql("PRAGMA user_version = 2");
    expect_refused_untouched(open(), folder(), "format version 2");
}

TEST_F(Sqlite, ATruncatedFileIsRefusedAndLeftAsItIs) {
    publish(*open(), numbered(500, 200));
    fs::resize_file(file(), fs::file_size(file()) / 2);
    const auto before = contents_of(folder()).at(file());
    EXPECT_EQ(publish(*open(), {"a"}).at(0).code(), ErrorCode::corrupt);
    EXPECT_TRUE(contents_of(folder()).at(file()) == before);
}

TEST_F(Sqlite, NothingIsConfirmedOnceTheFileIsRemovedOrUpgraded) {
    const auto driver = open();
    publish(*driver, {"a"});
    sql("PRAGMA user_version = 2");
    EXPECT_EQ(publish(*driver, {"b"}).at(0).code(), ErrorCode::corrupt);
    fs::remove(file());
    EXPECT_THAT(publish(*driver, {"c"}).at(0).what(), testing::HasSubstr("removed or replaced"));
}

TEST_F(Sqlite, AFileWithADamagedPageIsRefusedAndLeftAsItIs) {
    publish(*open(), numbered(500, 200));
    const auto middle = static_cast<std::streamoff>(fs::file_size(file()) - (3 * 8192));
    std::fstream{file(), std::ios::in | std::ios::out}.seekp(middle) << std::string(8192, 'x');
    const auto before = contents_of(folder()).at(file());
    EXPECT_EQ(publish(*open(), {"a"}).at(0).code(), ErrorCode::corrupt);
    EXPECT_EQ((Reader{*open(), 1}.await_down().code()), ErrorCode::corrupt);
    EXPECT_TRUE(contents_of(folder()).at(file()) == before);
}

TEST_F(Sqlite, NothingIsConfirmedOnceAFileBesideItIsRemoved) {
    for (const auto* suffix : {"-wal", "-shm", "-lock"}) {
        const auto driver = open();
        EXPECT_THAT(publish(*driver, {"a"}), IsEmpty());
        fs::remove(file().string() + suffix);
        EXPECT_THAT(publish(*driver, {"b"}).at(0).what(), testing::HasSubstr("removed or replaced"));
    }
}

TEST_F(Sqlite, TheDestinationNamesTheAbsolutePath) {
    const auto driver = driver_for("sqlite:" + fs::relative(file()).string());
    EXPECT_THAT(driver->prepare(jobs(), Declare::yes, soon()).destination, testing::HasSubstr(" in \"/"));
}

TEST_F(Sqlite, AtMaxBytesSendsAreRefusedWithoutWaitingForTheirDeadlineUntilConsumersMakeRoom) {
    const auto driver = open("?max_bytes=1000");
    const auto failures = publish(*driver, numbered(15, 68), jobs(), millrace::never);
    ASSERT_EQ(failures.size(), 5);
    EXPECT_EQ(failures[0].code(), ErrorCode::full);
    EXPECT_FALSE(failures[0].may_arrive());
    EXPECT_EQ(publish(*driver, numbered(1, 969)).at(0).code(), ErrorCode::too_large);
    Reader reader{*driver, 20};
    reader.settle(reader.take(10));
    EXPECT_TRUE(reader->close(soon()));
    EXPECT_THAT(publish(*driver, numbered(1, 968)), IsEmpty());
}

TEST_F(Sqlite, CopiesThatReplaceTheirOriginalsAreStoredAtMaxBytesEvenBehindARefusedSend) {
    const auto driver = open("?max_bytes=100");
    const std::string body(68, 'x');
    ASSERT_THAT(publish(*driver, {body}), IsEmpty());
    const auto failures = send(*driver, {{.record = {.body = body}, .replaces = true},
                                         {.record = {.body = body}},
                                         {.record = {.body = body}, .delay = 1h, .replaces = true}});
    EXPECT_EQ(failures.size(), 1);
    EXPECT_EQ(depth(*driver), (Counts{2, 0, 1}));
}

TEST_F(Sqlite, MessagesThatAnOperatorDeletedStopCountingAgainstMaxBytes) {
    const auto driver = open("?max_bytes=100");
    publish(*driver, numbered(1, 68));
    sql("DELETE FROM messages");
    EXPECT_THAT((Reader{*driver, 1}.take_all()), IsEmpty());
    EXPECT_THAT(publish(*driver, numbered(1, 68)), IsEmpty());
}

TEST_F(Sqlite, TheFileLevelsOffUnderSteadyLoad) {
    const auto driver = open();
    const auto texts = numbered(500, 1000);
    Reader reader{*driver, 500};
    for (int round = 0; round < 40; ++round) {
        publish(*driver, texts);
        reader.settle(reader.take(texts.size()));
    }
    EXPECT_LT(fs::file_size(file()), 2 << 20);
    EXPECT_LT(fs::file_size(file().string() + "-wal"), 20 << 20);
}

}  // namespace
}  // namespace sqlite_test
