#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>

#include "io/support.hpp"
#include "scratch.hpp"

using namespace orrery;
using namespace orrery::io;
using namespace orrery::io::testing;

namespace {

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

Table systems(const std::string& text) { return parse_table(text, "in.csv", {"e", "mu", "a"}); }

// The table's columns e, mu and a in one spelling.
std::string values_in(const Table& table) {
  Table values;
  for (const char* name : {"e", "mu", "a"}) values.add(name, table.numbers(name));
  return to_csv(values);
}

// As in tests/peers/make_io_fixtures.py.
const Numbers peer_numbers{0.1, -1.5, 1.0 / 3, 5e-324, 1.7976931348623157e308, 1126259462.4174988};
const Texts peer_labels{"Kepler-16 b", "a, b", "say \"hi\"", "two\nlines", "µ; #7", "=1+1"};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tables, Scratch)

BOOST_AUTO_TEST_CASE(every_form_gives_the_same_numbers) {
  const std::string clean = "e,mu,a\n0.5,0.1,2.125\n0,0.25,-3\n";
  const Texts forms{clean,
                    "\uFEFFe,mu,a\r\n0.5,0.1,2.125\r\n0,0.25,-3",
                    "e,mu,a\r0.5,0.1,2.125\r0,0.25,-3\r",
                    "e\tmu\ta\n0.5\t0.1\t2.125\n0\t0.25\t-3\n",
                    "  e   mu a\n  0.5 0.1\t \t2.125 \n0   0.25   -3\n",
                    "e;mu;a\n0,5;0,1;2,125\n0;0,25;-3\n",
                    "e mu a\n0,5 0,1 2,125\n0 0,25 -3\n",
                    "e,mu,a\n\"0,5\",\"0,1\",\"2,125\"\n0,\"0,25\",-3\n",
                    "sep=;\ne;mu;a\n0.5;0.1;2.125\n0;0.25;-3\n",
                    "\"e\", \"mu\", \"a\"\n\"0.5\", \" 0.1\", \"2.125\"\n0, 0.25 ,-3\n",
                    " A ,Mu,E\n2.125,0.1,0.5\n-3,0.25,0\n",
                    "e,mu,a\n+.5,1E-1,\u00a02.125\n0.,2.5e-01,\u22123\n",
                    "# e mu a\n0.5 0.1 2.125\n0 0.25 -3\n",
                    "#e,mu,a\n0.5 0.1 2.125\n0 0.25 -3\n",
                    "# columns e mu a\ne,mu,a\n# e mu a\n0.5,0.1,2.125\n#9,9,9\n  # it's \"odd\n0,0.25,-3\n",
                    "Stability by e mu a\n\"unclosed title\nRows,2\n\ne,mu,a\n0.5,0.1,2.125\n0,0.25,-3\n",
                    ",,,\ne,mu,a,\n0.5,0.1,2.125,\n\n  \n,,,\n0,0.25,-3\n,,,,,\n",
                    ",e,mu,a\n0,0.5,0.1,2.125\n1,0,0.25,-3\n",
                    "name e mu a\n\"Kepler-16 b\" 0.5 0.1 2.125\n\"\" 0 0.25 -3\n",
                    "\"size\n(in)\",e,mu,a\n12\",0.5,0.1,2.125\n\"x\r\n\r\n# y\",0,0.25,-3\n"};
  for (const std::string& form : forms) {
    BOOST_TEST_CONTEXT(form) { BOOST_TEST(values_in(systems(form)) == clean); }
  }
}

BOOST_AUTO_TEST_CASE(errors_name_the_file_line_column_and_cause) {
  const std::map<std::string, std::string> cases{
      {"", "in.csv: the file has no rows"},
      {"e,mu,a\n", "in.csv, line 1: the header has no rows"},
      {"Title\ne,m,a\n1,2,3\n", "line 2: no column is named mu; the header has \"e, m, a\""},
      {"1,2,3\n", "line 1: expected a header with the columns e, mu, a"},
      {"1,2,3\ne,mu,a\n4,5,6\n", "line 1: a row of numbers stands above the header"},
      {"e,mu,a,E\n1,2,3,4\n", "line 1: columns 1 and 4 are both named e"},
      {"e,mu,a\n1,2,3\n\n1,2\n", "line 4: the row has 2 cells, but the table has 3 columns"},
      {"e,mu,a\n0,5,0,1,3\n", "line 2: the row has 5 cells, but the table has 3 columns; write decimals"},
      {"e,mu,a\r\n1,2,3\r\n1,,3\r\n", "in.csv, line 3, column mu: the cell is empty"},
      {"e,mu,a\n-,-,AU\n1,2,3\n", "line 2, column e: \"-\" is not a number"},
      {"e,mu,a\n1,2,3\ne,mu,a\n1,2,3\n", "line 3, column e: \"e\" is not a number"},
      {"e,mu,a\n1,2,3x\n", "column a: \"3x\" is not a number"},
      {"e,mu,a\n1,2,+-3\n", "is not a number"},
      {"e,mu,a\n1,2,1e999\n", "column a: \"1e999\" is beyond the range"},
      {"e,mu,a\n1,2,\x1b[0m\n", R"("\x1b[0m" is not a number)"},
      {"e,mu,a\n1,NaN,3\n", "column mu: \"NaN\" is not a finite number"},
      {"e,mu,a\n1,2,3\n#N/A,2,3\n", "line 3, column e: \"#N/A\" is not a number"},
      {"id,e,mu,a\n#7,1,2,3\n", "line 2: this could be a row or a comment"},
      {"e,mu,a\n0.5,2,\"1,234\"\n", "column a: \"1,234\" is ambiguous"},
      {"e\tmu\ta\n1\t2\t1,234\n", "column a: \"1,234\" is ambiguous"},
      {"e;mu;a\n0,5;2;3\n0,5;2;1.234\n", "line 3, column a: \"1.234\" is ambiguous"},
      {"e;mu;a\n1;2;1.234,5\n", "without thousands separators"},
      {"e;mu;a\n1;2;1\u00a0234,5\n", "without thousands separators"},
      {"n,e,mu,a\n\"x,1,2,3\n\"y\",1,2,3\n", "line 2: a quote opens here"},
      {"n,e,mu,a\nx,1,2,3\ny,1,2,3\nTotal,2,4,6\n", "line 4: this looks like a row of totals"},
      {"e,mu,a\n1,2," + std::string(mebibyte, '3'), "line 2: the row is longer than the limit"},
      {std::string("\xFF\xFE"
                   "e\0",
                   4),
       "UTF-16"},
      {std::string("e\0,\0", 4), "UTF-16"},
      {"PK\3\4", "spreadsheet"},
      {"\x1F\x8B", "compressed"}};
  for (const auto& [text, message] : cases) check_refused([&] { values_in(systems(text)); }, message);
}

BOOST_AUTO_TEST_CASE(rows_know_their_lines) {
  const Table table =
      systems("Title\nnote,e,mu,a\n\"two\nlines\",1,2,3\nx,1,2,3\ny,1,2,3\n\n# gap\nz,1,2,3\n");
  BOOST_TEST(table.where(0) == "in.csv, line 3");
  BOOST_TEST(table.where(2) == "in.csv, line 6");
  check_refused([&] { table.reject(3, "e", "too large"); }, "in.csv, line 9, column e: too large");
  BOOST_TEST(table.has("NOTE"));
  BOOST_TEST(!table.has("inclination"));
  check_refused([&] { table.numbers("inclination"); }, "in.csv, line 2: no column is named inclination");
}

BOOST_AUTO_TEST_CASE(a_long_table_keeps_its_order_and_reports_its_first_fault) {
  Numbers values(200'000);
  std::iota(values.begin(), values.end(), 0);
  std::string text = to_csv(Table().add("t", values));
  BOOST_TEST((parse_table(text, "in.csv", {"t"}).numbers("t") == values));
  for (const char* cell : {"\n131071\n", "\n131072\n"}) text[text.find(cell) + 1] = 'x';
  check_refused([&] { parse_table(text, "in.csv", {"t"}).numbers("t", NonFinite::allow); }, "line 131073,");
}

BOOST_AUTO_TEST_CASE(one_column_needs_no_separator) {
  BOOST_TEST(parse_table("t\n1\n0,5\n", "in.csv", {"t"}).numbers("t") == (Numbers{1, 0.5}));
}

BOOST_AUTO_TEST_CASE(headerless_columns_go_by_position) {
  const auto read = [&](const std::string& text) {
    write_file(path("psd.txt"), text);
    const Table table = read_headerless_table(path("psd.txt"), {"f", "psd"});
    return to_csv(Table().add("f", table.numbers("f")).add("psd", table.numbers("psd")));
  };
  for (const char* form : {"0.5 2e-41\n1 3\n", "0.5, 2e-41\n1, 3\n", "0,5 2e-41\n1 3\n", "0,5;2e-41\n1;3\n",
                           "# noise\nHz,strain\n0.5,2e-41\n1,3\n", "PSD,F\n2e-41,0.5\n3,1\n"}) {
    BOOST_TEST_CONTEXT(form) { BOOST_TEST(read(form) == "f,psd\n0.5,2e-41\n1,3\n"); }
  }
  // A bad first row must not be skipped as a title.
  for (const char* form : {"n/a 2\n1 3\n", "#DIV/0!,2\n1,3\n", "1,\n1,3\n", "1 2 3\n1 3\n"}) {
    check_refused([&] { read(form); }, "psd.txt, line 1");
  }
  check_refused([&] { read("words only\n"); }, "expected 2 columns of numbers");
}

BOOST_AUTO_TEST_CASE(output_keeps_the_input) {
  Table table =
      systems("Name;e;mu;a;Stable;stable_input;;\n\"a; b\";0,50;1;2;yes;007;;\nc;1e-3;1;2;;1,5 m;note;\n");
  table.add("stable", std::vector<bool>{true, false}).add_text("method", Texts{"rule", "network"});
  BOOST_TEST(to_csv(table) ==
             "Name,e,mu,a,Stable_input2,stable_input,,stable,method\n"
             "\"a; b\",0.50,1,2,yes,007,,1,rule\n"
             "c,1e-3,1,2,,\"1,5 m\",note,0,network\n");
  BOOST_TEST(systems("ids,e,mu,a\n\"1,2\",0.5,1,2\n").text(0, "ids") == "1,2");
  check_refused<Error>([&] { table.add("x", Numbers{1}); }, "x has 1 rows, but the table has 2");
}

BOOST_AUTO_TEST_CASE(formulas_stay_text_and_numbers_stay_numbers) {
  Table table;
  table.add_text("=name", Texts{"=A1", "+A1", "-2+3", "@SUM(1,2)", " =A1", "-1.5", "+2", "-1e-3", "-"});
  BOOST_TEST(to_csv(table) == "'=name\n'=A1\n'+A1\n'-2+3\n\"'@SUM(1,2)\"\n' =A1\n-1.5\n+2\n-1e-3\n-\n");
}

BOOST_AUTO_TEST_CASE(agrees_with_pandas_and_numpy) {
  for (const char* name : {"pandas.csv", "pandas_european.csv"}) {
    const Table table = read_table(fixtures / name, {"x"});
    BOOST_TEST(table.numbers("x") == peer_numbers);
    for (Index row = 0; row < table.rows(); ++row) BOOST_TEST(table.text(row, "label") == peer_labels[row]);
  }
  BOOST_TEST(read_table(fixtures / "savetxt.txt", {"x", "n"}).numbers("x") == peer_numbers);
  write_table(path("out.csv"), Table().add("x", peer_numbers).add_text("label", peer_labels));
  BOOST_TEST(contents(path("out.csv")) == contents(fixtures / "orrery.csv"));
}

BOOST_AUTO_TEST_CASE(random_tables_read_back_exactly) {
  constexpr std::string_view awkward = "ab1.,;\"# \t\n";
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 300; ++trial) {
    Numbers values{-0.0, HUGE_VAL, -HUGE_VAL, 1.234};
    while (values.size() < 12) {
      if (const auto x = std::bit_cast<double>(random()); !std::isnan(x)) values.push_back(x);
    }
    std::ranges::shuffle(values, random);
    Texts labels(values.size());
    for (std::string& label : labels) {
      for (auto length = random() % 6; length > 0; --length) label += awkward[random() % awkward.size()];
      label = fmt::format("{}{}\"", awkward[random() % 8], label);  // Spaces at either end would be trimmed.
    }
    const Table table =
        parse_table(to_csv(Table().add_text("label", labels).add("x", values)), "in.csv", {"x"});
    BOOST_TEST_REQUIRE(identical(tensor(table.numbers("x", NonFinite::allow)), tensor(values)));
    for (Index row = 0; row < table.rows(); ++row)
      BOOST_TEST_REQUIRE(table.text(row, "label") == labels[row]);
  }
}

// Only rows with a quote go through libcsv, which is the reference for the others.
BOOST_AUTO_TEST_CASE(rows_split_alike_with_and_without_quotes) {
  const auto outcome = [](const std::string& text) {
    try {
      return to_csv(systems(text));
    } catch (const InputError& error) {
      return std::string(error.what());
    }
  };
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 2000; ++trial) {
    const char gap = ",;\t "[trial % 4];
    const std::string alphabet = fmt::format("{0}{0}11x \t,", gap);
    std::string rest;
    for (auto length = random() % 8; length > 0; --length) rest += alphabet[random() % alphabet.size()];
    const auto starting_with = [&](std::string_view cell) {
      return outcome(fmt::format("e{0}mu{0}a\n1{0}2{0}3\n{1}{0}{2}", gap, cell, rest));
    };
    BOOST_TEST_REQUIRE(starting_with("7") == starting_with("\"7\""), rest);
  }
}

BOOST_AUTO_TEST_CASE(measurements_are_chosen_by_name_or_number_and_may_have_gaps) {
  const Scratch scratch;
  const auto read = [&](const std::string& text, const std::vector<std::string>& choices) {
    write_file(scratch.path("track.csv"), text);
    return read_table_by_name_or_number(scratch.path("track.csv"), choices);
  };
  for (const char* text : {"2 masses\nt,x,x\n0,1.5,2.5\n1,,NA\n", "0, 1.5, 2.5\n1, , nan\n",
                           "t;x;x\n0;1,5;2,5\n1;;#N/A\n", "0\t1.5\t2.5\n1\t\t\n"}) {
    const Table table = read(text, {"1", "3"});
    BOOST_TEST(table.numbers("1") == Numbers({0, 1}));
    const Numbers values = table.numbers("3", NonFinite::as_gaps);
    BOOST_TEST((values[0] == 2.5 && std::isnan(values[1])), text);
  }
  BOOST_TEST(read("t,3,x\n0,1,2\n", {"t", "3"}).numbers("3") == Numbers({2}));
  check_refused([&] { read("t,x\n0,1\n", {"t", "3"}); }, "there is no column 3; the table has 2");
  check_refused([&] { read("t,x\n0,1\n", {"t", "0"}); }, "numbered from 1");
  check_refused([&] { read("t,x\n0,lost\n", {"t", "2"}).numbers("2", NonFinite::as_gaps); }, "line 2");
}

BOOST_AUTO_TEST_CASE(survives_damage) {
  for (const char* original : {"Title\r\nname;e;a\r\n\"x\n\"\"y\";0,5;1,234\r\n# note\r\nz;1;2;\r\n",
                               "# e a\n0.5 1\n\n  2\t3\n", "e,a,,\n1,2\n3,4,x\n"}) {
    check_survives_damage(original, [](const std::string& text) {
      const Table table = parse_table(text, "damaged", {"e", "a"});
      const Numbers values = table.numbers("a");
      BOOST_TEST_REQUIRE(parse_table(to_csv(table), "rewritten", {"e", "a"}).numbers("a") == values, text);
    });
  }
}

BOOST_AUTO_TEST_CASE(an_optional_column_under_a_similar_name_is_not_passed_over) {
  const auto table = [](const std::string& heading) {
    return io::parse_table("e," + heading + "\n1,2\n", "in.csv", {"e"});
  };
  BOOST_TEST(table("E Planet").numbers("e_planet")[0] == 2);
  for (const char* heading : {"Tilt (deg)", "tilt[rad]", "tilt_deg", "Tilt Radians"})
    check_refused([&] { table(heading).has("tilt"); }, "in.csv, line 1: the column");
  for (const char* heading : {"tilt_1", "tilted (deg)", "tilt_radius"})
    BOOST_TEST(!table(heading).has("tilt"));
}

BOOST_AUTO_TEST_SUITE_END()
