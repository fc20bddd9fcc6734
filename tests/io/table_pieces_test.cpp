#include <fstream>

#include <fmt/core.h>

#include <orrery/core/io/table_pieces.hpp>

#include "io/support.hpp"

using namespace orrery;
using namespace orrery::io;
using namespace orrery::io::testing;

namespace {

const std::vector<std::string> wanted{"e", "mu", "a", "m_a"};

std::string joined(const std::filesystem::path& path, std::int64_t piece_bytes) {
  TablePieces pieces(path, wanted, piece_bytes);
  const std::string out = path.string() + ".out";
  TableWriter writer(out);
  writer.write(pieces.count(), [&](Index piece) { return pieces.read(piece); });
  writer.commit();
  return read_file(out);
}

std::string rows(int count, std::string_view form) {
  std::string text;
  for (int row = 0; row < count; ++row) text += fmt::format(fmt::runtime(form), row);
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(table_pieces, Scratch)

BOOST_AUTO_TEST_CASE(they_join_up_to_the_whole_wherever_they_are_cut) {
  for (const std::string& text : {
           "\uFEFFA table of e\r\n\r\ne,a,\"two\nlines\"\r\n" +
               rows(30, "0.{0},{0},\"x\r\n1,2,y\"\r\n# note\r\n\r\n"),
           "# e a\n" + rows(30, "0.5  {}\n") + "\n\n# end\n",
           "e;a\n" + rows(30, "1,234;{}\n") + "0,5;1\n",
           "e,a,\n" + rows(30, "1,{},\n") + "1,2,remark\n",
       }) {
    write_file(path("in.csv"), text);
    const std::string whole = to_csv(read_table(path("in.csv"), {"e", "a"}));
    for (const int piece_bytes : {1, 20, 33, 100}) BOOST_TEST(joined(path("in.csv"), piece_bytes) == whole);
  }
}

BOOST_AUTO_TEST_CASE(the_first_fault_keeps_its_line) {
  write_file(path("in.csv"), "e,a\n" + rows(50, "0.5,{}\n") + rows(50, "0.5\n0.5,{}\n"));
  BOOST_TEST(TablePieces(path("in.csv"), wanted, 40).count() > 10);
  check_refused([&] { joined(path("in.csv"), 40); }, "line 52: the row has 1 cell");
}

BOOST_AUTO_TEST_CASE(a_file_that_changes_meanwhile_is_refused) {
  write_file(path("in.csv"), "e,a\n" + rows(5000, "0.5,{}\n"));
  TablePieces pieces(path("in.csv"), wanted, 40);
  std::ofstream(path("in.csv")) << "e,a\n" + rows(5000, "0.6,{}\n");
  check_refused([&] { pieces.read(3); }, "was changed");
}

BOOST_AUTO_TEST_SUITE_END()
