/* Variants of delimited text: each gives the canonical table, or an error that names the cause. */
#include "tests/unit/table/fixtures.h"

#define CANONICAL "id,mass,name\n1,1500.25,a\n2,-0.5,b\n"
#define UNNAMED "col1,col2\n1,2.5\n3,4.5\n"
#define NAMED "k,P\n1,2.5\n3,4.5\n"
#define VIRGO "#OK\n#COLUMN 1 name=x JDBC_TYPE=4\n#COLUMN 2 name=y JDBC_TYPE=4\n"
#define ECSV(type) "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: a, datatype: " type "}\n"

static void test_dialect_variants_give_canonical_table(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE(CANONICAL, CANONICAL),
        UPLOAD_CASE("\ufeffid,mass,name\r\n1,1500.25,a\r\n2,-0.5,b", CANONICAL),
        UPLOAD_CASE("id,mass,name\r1,1500.25,a\r2,-0.5,b\r", CANONICAL),
        UPLOAD_CASE("id;mass;name\n1;1500,25;a\n2;-0,5;b\n", CANONICAL),
        UPLOAD_CASE("sep=;\nid;mass;name\n1;1.500,25;a\n2;-0,5;b\n", CANONICAL),
        UPLOAD_CASE("id,mass,name\n1,\"1,500.25\",a\n2,\u22120.5,b\n", CANONICAL),
        UPLOAD_CASE("id\tmass\tname\n1\t1 500,25\ta\n2\t-,5\tb\n", CANONICAL),
        UPLOAD_CASE("  id     mass name\n   1  1500.25 a  # first\n\t2\t-.5 b \n", CANONICAL),
        UPLOAD_CASE("id | mass | name\n---+------+-----\n 1 | 1500.25 | a\n 2 | -0.5 | b\n",
                    CANONICAL),
        UPLOAD_CASE("\"id\",\"mass\",\"name\"\n\"1\",\"1500.25\",\"a\"\n+2, -5e-1 ,\"b\"\n",
                    CANONICAL),
        UPLOAD_CASE("\nid,mass,name\n\n1,1500.25,a\n,,\n   \n2,-0.5,b\n,,\n\n", CANONICAL),
        UPLOAD_CASE("Haloes at z = 0\n" CANONICAL, CANONICAL),
        UPLOAD_CASE("Haloes,,\n,,\n" CANONICAL, CANONICAL),
        UPLOAD_CASE("\"Best\" haloes, by mass\n" CANONICAL, CANONICAL),
        UPLOAD_CASE("id,mass,name,\n1,1500.25,a,\n2,-0.5,b,\n", CANONICAL),
        UPLOAD_CASE("id,mass,name\n1,1500.25,a,\n2,-0.5,b,\n", CANONICAL),
        UPLOAD_CASE("id,mass,name\n-,-,\n1,1500.25,a\n2,-0.5,b\n", CANONICAL),
        UPLOAD_CASE("id,mass,name\n,Msun,\n1,1500.25,a\n2,-0.5,b\n", CANONICAL),
        UPLOAD_CASE("id,mass,name\n1,1.50025D+03,a\n2,-5.0d-1,b\n", CANONICAL),
        UPLOAD_CASE("id,mass,name\n1,1500.25,a\nid,mass,name\n# more\n2,-0.5,b\n", CANONICAL),
        UPLOAD_CASE("#id,mass,name\n1,1500.25,a\n2,-0.5,b\n", CANONICAL),
        UPLOAD_CASE(CANONICAL "Total,1499.75,\n", CANONICAL),
        UPLOAD_CASE(CANONICAL ",,\r\nSUM:,1499.75,\r\n,,\r\n", CANONICAL),
        UPLOAD_CASE("name,n\na,1\nb,2\nTotal,3", "name,n\na,1\nb,2\n"),
        UPLOAD_CASE("name,mass\n#,Msun\na,1\nb,2\n", "name,mass\na,1\nb,2\n"),
        UPLOAD_CASE("id mass name\n# Msun -\n1 1500.25 a\n2 -0.5 b\n", CANONICAL),
        UPLOAD_CASE("Halo,,\n#id,mass,name\n1,1500.25,a\n2,-0.5,b\n", CANONICAL),
        UPLOAD_CASE("id,mass,name\n# checked\n1,1500.25,a\n2,-0.5,b\n", CANONICAL),
    };
    assert_all_read(CASES, ARRAY_SIZE(CASES));
}

static void test_comments_name_all_columns_or_none(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE("1 2.5\n3 4.5\n", UNNAMED),
        UPLOAD_CASE("1;2,5\n3;4,5\n", UNNAMED),
        UPLOAD_CASE("1 2,5\n3 4,5\n", UNNAMED),
        UPLOAD_CASE("# made by hand\n1 2.5\n3 4.5\n", UNNAMED),
        UPLOAD_CASE("# In the table below, all is made up\n1 2.5\n3 4.5\n", UNNAMED),
        UPLOAD_CASE("# Halo catalogue\n1 2.5\n3 4.5\n", UNNAMED),
        UPLOAD_CASE("# Created by Bob\n1 2 3\n", "col1,col2,col3\n1,2,3\n"),
        UPLOAD_CASE("# z=0.5 box=100\n1 2.5\n3 4.5\n", UNNAMED),
        UPLOAD_CASE("# bx by bz\n1 2 3\n", "bx,by,bz\n1,2,3\n"),
        UPLOAD_CASE("# k z=0 z=1\n1 2 3\n", "k,z=0,z=1\n1,2,3\n"),
        UPLOAD_CASE("# z= 0.5\n1 2.5\n3 4.5\n", UNNAMED),
        UPLOAD_CASE("# made by hand\n# k P\n# -----\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# k [h / Mpc]  P [Mpc^3]\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# k P\n# [1/Mpc] [Mpc^3]\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# k P\n# - K\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# name kind\nname kind\nM31 spiral\n", "name,kind\nM31,spiral\n"),
        UPLOAD_CASE("# 1:k (h/Mpc) 2:P\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("#k(0) P(1)\n#Box size: 250 Mpc/h\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# 1 k wavenumber [1/Mpc]\n# 2 P power\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("#k(1) P(2)\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# k,P,\n1,2.5,\n3,4.5,\n", NAMED),
        UPLOAD_CASE("Spectrum,\n# k,P\n1,2.5\n3,4.5\n", NAMED),
        UPLOAD_CASE("# ra dec z\n# bright northern sample\n1 2 3\n", "ra,dec,z\n1,2,3\n"),
        UPLOAD_CASE("# SDSS DR7 galaxies\n# ra dec z\n1 2 3\n", "ra,dec,z\n1,2,3\n"),
        UPLOAD_CASE("# Title\n# k P\n# linear spectrum\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# Title\n# Omega_m h\n# 0.3 0.7\n1 2.5\n3 4.5\n", UNNAMED),
        UPLOAD_CASE("# id M [Msun] [Fe/H] [C/N]\n1 2 3 4\n",
                    "id,M,\"[Fe/H]\",\"[C/N]\"\n1,2,3,4\n"),
        UPLOAD_CASE("# 0 k\n# 1 P Mpc^3\n1 2.5\n3 4.5\n", NAMED),
        UPLOAD_CASE("# 1 ID\n# 2 MAG_APER [mag]\n1 2 3 4\n",
                    "ID,MAG_APER,MAG_APER_1,MAG_APER_2\n1,2,3,4\n"),
        UPLOAD_CASE("# 1 the id\n# 2 the mass\n1 2 3\n", "col1,col2,col3\n1,2,3\n"),
        UPLOAD_CASE("#ID(1)\thostHalo(2)\t\n", "ID,hostHalo\n"),
        UPLOAD_CASE("# k P\n1 2.5\n#  k  P\n# next part\n3 4.5\n", NAMED),
        UPLOAD_CASE("# 1 A\n# 3 B\n1 2 3\n", "A,A_1,B\n1,2,3\n"),
        /* consistent-trees writes the tree count, and then a comment before each tree. */
        UPLOAD_CASE("#a(0) b(1) c(2)\n2\n#tree 7\n1 2 3\n#tree 8\n4 5 6\n",
                    "a,b,c\n1,2,3\n4,5,6\n"),
        UPLOAD_CASE(",z,z,z_2,Z\n0,1,2,3,4\n", "col1,z,z_3,z_2,Z\n0,1,2,3,4\n"),
    };
    assert_all_read(CASES, ARRAY_SIZE(CASES));
}

static void test_cell_values_are_preserved(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE("a,b\n1,NaN\nNULL,2.5\n3,\n#N/A,inf\n", "a,b\n1,\n,2.5\n3,\n,inf\n"),
        UPLOAD_CASE("id\n9223372036854775807\n-9007199254740993\n",
                    "id\n9223372036854775807\n-9007199254740993\n"),
        UPLOAD_CASE("id\n18446744073709551615\n1\n", "id\n\"18446744073709551615\"\n\"1\"\n"),
        UPLOAD_CASE("x\n1.0-120\n1e999\n1e-999\n7\n", "x\n1e-120\ninf\n0.0\n7.0\n"),
        UPLOAD_CASE("ok,n\nTrue,1\nfalse,2\n", "ok,n\n1,1\n0,2\n"),
        UPLOAD_CASE("a,b\n\"x \"\"y\"\",\nz\",1\n5\" wide,2\n",
                    "a,b\n\"x \"\"y\"\",\nz\",1\n\"5\"\" wide\",2\n"),
        UPLOAD_CASE("tag,n\nred,1\n#f00,2\n", "tag,n\nred,1\n\"#f00\",2\n"),
        UPLOAD_CASE("ra,dec\n12 30 45.1,-12 20 33\n01 02 03.4,+05 06 07\n",
                    "ra,dec\n\"12 30 45.1\",\"-12 20 33\"\n\"01 02 03.4\",\"+05 06 07\"\n"),
        UPLOAD_CASE("x,list\n0.5,\"1,2\"\n", "x,list\n0.5,\"1,2\"\n"),
        UPLOAD_CASE("a;b\n1,234;0,5\n", "a,b\n1.234,0.5\n"),
        UPLOAD_CASE("a;b\n1.234;0,5\n", "a,b\n1234,0.5\n"),
        UPLOAD_CASE("x,y\n", "x,y\n"),
        /* The cells after a column's first text take the fast path, or fall back from it. */
        UPLOAD_CASE(
            "n,s\n1,a\n2,b c\n3,d \n4, e\n5,NULL\n6,\"f\"\n7,g\t\r\n8,h\u00a0\n9,true\n"
            "10,abcdefghijklmnopqrstuvwxyzabcdef\n11,abcdefghijklmnopqrstuvwxyzabcdefg\n12,i",
            "n,s\n1,a\n2,\"b c\"\n3,d\n4,e\n5,\n6,f\n7,g\n8,h\n9,\"true\"\n"
            "10,abcdefghijklmnopqrstuvwxyzabcdef\n11,abcdefghijklmnopqrstuvwxyzabcdefg\n12,i\n"),
        UPLOAD_CASE("s t n\na b 1\nc\td  2\ne  f 3 # g\n", "s,t,n\na,b,1\nc,d,2\ne,f,3\n"),
        UPLOAD_CASE("d m\n-0 30\n0 30\n-1 30\n", "d,m\n-0.0,30\n0.0,30\n-1.0,30\n"),
        UPLOAD_CASE("\"m\" \"r\"\n\"a\" 1 2\n\"b\" 3 4\n", "col1,m,r\na,1,2\nb,3,4\n"),
        UPLOAD_CASE("| a | b |\n|---|--:|\n| x y | 1 |\n+---+---+\n", "a,b\n\"x y\",1\n"),
        UPLOAD_CASE("#OK\n#COLUMN 1 name= JDBC_TYPE=4\n\n1234\n", "col1\n1234\n"),
        UPLOAD_CASE("#OK\n#COLUMN 1 name= JDBC_TYPE=4\n#COLUMN 2 name= JDBC_TYPE=4\n,\n1,2\n",
                    "col1,col2\n1,2\n"),
        UPLOAD_CASE(VIRGO "x,y\n,\n1,2\n", "x,y\n,\"\"\n1,2\n"),
        UPLOAD_CASE(ECSV("string") "a\nnull\n\"null\"\nNA\n", "a\n\"\"\n\"null\"\n\"NA\"\n"),
        UPLOAD_CASE(ECSV("string, subtype: 'int8[2,2]'") "a\n[[1,2],[3,null]]\n\"\"\n",
                    "a_0,a_1,a_2,a_3\n1,2,3,\n,,,\"\"\n"),
        UPLOAD_CASE("id,deg,s,n\n007,-00,05.5,0\n12,+5,07,10\n",
                    "id,deg,s,n\n\"007\",\"-00\",5.5,0\n\"12\",\"+5\",7.0,10\n"),
        UPLOAD_CASE(VIRGO "x,y\n007,1\n", "x,y\n7,1\n"),
        UPLOAD_CASE("# made\nid\tn\tx\n4S\tN\t10N\n1.50\t007\t\n", "id,n,x\n\"1.50\",7,\n"),
        UPLOAD_CASE("# a b c\n0 1 2\n3 4 5\n", "a,b,c\n0,1,2\n3,4,5\n"),
        UPLOAD_CASE("part,n\na,1\n\"Total\",3\n", "part,n\na,1\n\"Total\",3\n"),
        UPLOAD_CASE("part,n\ntotal,1\ntotal,3\n", "part,n\n\"total\",1\n\"total\",3\n"),
        UPLOAD_CASE("n,note\n1,\"a\nTotal,b\"\n", "n,note\n1,\"a\nTotal,b\"\n"),
        {"part,n\na,1\nSum,3\n", "part,n\na,1\n\"Sum\",3\n", .options = {.drop_empty_rows = false}},
        UPLOAD_CASE("1\nNaN\nNaN\n", "col1\n1\n\"\"\n\"\"\n"),
        UPLOAD_CASE("\"\",\"m\"\n\"1\",1.5\n\"2\",2.5\n", "col1,m\n1,1.5\n2,2.5\n"),
        UPLOAD_CASE(",name\n0,a\n1,b\n", "col1,name\n0,a\n1,b\n"),
        {"x,y\n1,2\n,\n", "x,y\n1,2\n,\"\"\n", .options = {.drop_empty_rows = false}},
        {"x\n-99\n-99.5\n", "x\n\"\"\n-99.5\n", .options = {.missing = "-99"}},
    };
    assert_all_read(CASES, ARRAY_SIZE(CASES));
}

static void test_invalid_and_ambiguous_files_are_rejected(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE("a,b\n1,2\n3\n4,5\n", "line 3 has 1 cell, but the table has 2 columns"),
        UPLOAD_CASE("a,b\n\"x\ny\",2\n3,4,5\n6,7\n", "line 4 has 3 cells"),
        UPLOAD_CASE("a b c\n1 2 3\n4 5 \n6 7 8\n", "line 3 has 2 cells"),
        UPLOAD_CASE("a,b\n1,2,3\n4,5,6\n", "line 1 has 2 cells but most lines have 3",
                    .field = "skip"),
        UPLOAD_CASE("mass\n1,5\n2,25\n", "set the delimiter", .field = "skip"),
        UPLOAD_CASE("a,b\n1,2\n3,\"open\n5,6\n", "line 3 has a quote that is not closed"),
        UPLOAD_CASE("a;b\n1,234;5\n", "\"1,234\" on line 2 may have a decimal comma",
                    .field = "decimal"),
        UPLOAD_CASE("a;b\n1.5;2,5\n", "but other numbers have a point", .field = "decimal"),
        UPLOAD_CASE("0,1,2\n0.5,1.5,2.5\n", "set header=false or header=true", .field = "header"),
        UPLOAD_CASE("0,1,2\n7,8,9\n", "set header=false or header=true", .field = "header"),
        UPLOAD_CASE("0,1\nM31,0.5\n", "set header=false or header=true", .field = "header"),
        UPLOAD_CASE("0\n0.5\n", "set header=false or header=true", .field = "header"),
        UPLOAD_CASE(",0,1\nM31,3,4\n", "set header=false or header=true", .field = "header"),
        UPLOAD_CASE("#\n<HEADER>\nline[1] = a b\n<DATA>\n1|2|\n<END>\n", "TDAT"),
        UPLOAD_CASE("My haloes\nx y\n1 2\n3 4\n", "set skip=1", .field = "skip"),
        UPLOAD_CASE("My haloes\n# x y\n1 2\n3 4\n", "lines 1 and 2 both look like column names",
                    .field = "skip"),
        UPLOAD_CASE("# name kind\nM31 spiral\nM87 elliptical\n", "line 2 may be a row",
                    .field = "header"),
        UPLOAD_CASE(",0\n0,1.5\n1,2.5\n", "set header=false or header=true", .field = "header"),
        UPLOAD_CASE("Title: Haloes\nByte-by-byte Description of file: t.dat\n1 2\n", "CDS or MRT"),
        UPLOAD_CASE(VIRGO "x;y\n1;2\n", "disagree on column 2", .field = "skip"),
        UPLOAD_CASE(VIRGO "Haloes,\nx,y\n1,2\n", "disagree on column 2", .field = "skip"),
        UPLOAD_CASE("name,x\nCaf\xe9,1\n", "line 2 has invalid UTF-8 in column 1"),
        UPLOAD_CASE("# x y mass\n1 2 3\n# mass x y\n4 5 6\n", "line 3 is a second header"),
        UPLOAD_CASE("# x [Mpc] y [Mpc]\n1 2\n# x [kpc] y [kpc]\n4 5\n",
                    "line 3 is a second header"),
        UPLOAD_CASE("x,y\n1,2\n3,4\ny, x\n5,6\n7,8\n", "line 4 is a second header"),
        UPLOAD_CASE("# 1 A\n# 2 B\n1 2\n# 1 B\n# 2 A\n3 4\n", "line 4 is a second header"),
        UPLOAD_CASE("id,1450,2500\n1,0.5,1.5\n", "line 1 may be a row", .field = "header"),
        UPLOAD_CASE("\\begin{tabular}{cc}\na & b \\\\\n", "LaTeX"),
        UPLOAD_CASE(ECSV("int8") "b\n1\n", "disagree on column 1", .field = "skip"),
        UPLOAD_CASE(ECSV("string, subtype: 'int8[2]'") "a\n[1,2,3]\n", "declared 2 elements"),
        UPLOAD_CASE("# only a comment\n", "no rows"),
        UPLOAD_CASE("#OK\n#COLUMN 1 name=x JDBC_TYPE=4\nx\n1\n#ERROR timed out\n", "timed out"),
        {"a,b,c\n", "more than 2 columns", .options = {.max_columns = 2}},
    };
    assert_all_rejected(CASES, ARRAY_SIZE(CASES));
}

static void test_options_resolve_ambiguous_files(void **)
{
    static const reader_test_case_t CASES[] = {
        {"mass\n1,5\n2,25\n", "mass\n1.5\n2.25\n", .options = {.delimiter = ';'}},
        {"a;b\n1,234;5\n", "a,b\n1.234,5\n", .options = {.decimal = ','}},
        {"a;b\n1,234;5\n", "a,b\n1234,5\n", .options = {.decimal = '.'}},
        {"My haloes\nx y\n1 2\n", "x,y\n1,2\n", .options = {.skip = 1}},
        {"0,1\n2,3\n", "\"0\",\"1\"\n2,3\n", .options = {.header = HEADER_PRESENT}},
        {"My haloes\n# x y\n1 2\n", "x,y\n1,2\n", .options = {.skip = 1}},
        {"# a b\nc d\n", "a,b\nc,d\n", .options = {.header = HEADER_ABSENT}},
        {"# My list\na b\nc d\n", "a,b\nc,d\n", .options = {.header = HEADER_PRESENT}},
        {"# alpha beta\n# northern sample\n1 2\n", "alpha,beta\n1,2\n",
         .options = {.header_line = 1}},
        {"# source list\n1 2\n", "source,list\n1,2\n", .options = {.header_line = 1}},
        {"# alpha beta\n# gamma delta\n1 2\n", "gamma,delta\n1,2\n", .options = {.header_line = 2}},
        {"My haloes\nx y\n1 2\n", "x,y\n1,2\n", .options = {.header_line = 2}},
        {"a,b\n\"1\",2\n", "a,b\n1,2\n", .options = {.quoted = QUOTED_NUMBER}},
        {"n,x\n-99,-99.0\nbad,1\n3,bad\n", "n,x\n,\"\"\n,1.0\n3,\n",
         .options = {.missing = "-99\nbad"}},
        {"a,b\nc,d\n", "col1,col2\na,b\nc,d\n", .options = {.header = HEADER_ABSENT}},
    };
    assert_all_read(CASES, ARRAY_SIZE(CASES));
}

static void test_reader_choices_raise_warnings(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE("x,y\n1,2\n<0.5,3\n4,5\n6,7\n",
                    "column \"x\" was read as text because line 3 has \"<0.5\"",
                    .code = "column_read_as_text"),
        UPLOAD_CASE("x,y\n1,2\n#DIV/0!,3\n", "line 3 has \"#DIV/0!\"",
                    .code = "column_read_as_text"),
        UPLOAD_CASE("x,y\n1,2\n#3,4\n", "1 line was skipped: a row commented out with #",
                    .code = "lines_skipped"),
        UPLOAD_CASE("x y\n1 2\n#3 4\n", "a row commented out", .code = "lines_skipped"),
        UPLOAD_CASE("a,b\n\"1\",2\n", "quoted=number", .code = "column_read_as_text"),
        UPLOAD_CASE("[{\"ra\": \"10.5\"}]", "quoted=number", .code = "column_read_as_text"),
        UPLOAD_CASE("{\"results\": [{\"a\": 1}], \"next\": \"/2\"}", "next page",
                    .code = "result_truncated"),
        UPLOAD_CASE("{\"data\": [[1]], \"paging\": {\"total\": 9}}", "1 of 9 rows",
                    .code = "result_truncated"),
        UPLOAD_CASE("#OK\n#MAXROWS 1\n#COLUMN 1 name=x JDBC_TYPE=4\nx\n1\n", "limit of 1 rows",
                    .code = "result_truncated"),
        UPLOAD_CASE(VIRGO "#DATE 2012\nx,y\n1,2\n", "does not end with #OK",
                    .code = "result_truncated"),
        UPLOAD_CASE(VIRGO "x,y\n1,2", "no line end", .code = "result_truncated"),
        UPLOAD_CASE("# alpha beta\n# northern sample\n1 2\n", "lines 1 and 2 could both",
                    .code = "ambiguous_header"),
        UPLOAD_CASE("range,n\n0.5-100,1\n2.5,2\n", "may be a range", .code = "column_read_as_text"),
        UPLOAD_CASE("name,sfr\na,<0.01\nb,0.5\n", "\"sfr\" was read as text because line 2",
                    .code = "column_read_as_text"),
        UPLOAD_CASE("# k P\n1 bad\n3 4.5\n", "\"P\" was read as text because line 2",
                    .code = "column_read_as_text"),
        UPLOAD_CASE("x,x\n1,2\n", "was renamed \"x_2\"", .code = "duplicate_column_name"),
        UPLOAD_CASE(",x\n0,2\n", "was named \"col1\"", .code = "unnamed_column"),
        UPLOAD_CASE("x;y\n1 000;2\n", "thousands separators", .code = "thousands_separators"),
        UPLOAD_CASE("x,x.mask\n1,True\n", "is set to missing", .code = "mask_applied"),
        UPLOAD_CASE("name,n\na,1\n\"Total\",1\n", "read as data", .code = "totals_row_kept"),
        UPLOAD_CASE("Title\n" CANONICAL, "line 1 was read as a title", .code = "title_line"),
        UPLOAD_CASE("x;y\n1,5;2\n", "decimal comma", .code = "decimal_comma"),
        UPLOAD_CASE("id\n007\n", "leading zeros", .code = "column_read_as_text"),
        UPLOAD_CASE("name,n\na,1\nTotal,1\n", "the last row starts with \"Total\"",
                    .code = "totals_row_skipped"),
        UPLOAD_CASE("x,y\n#kpc,Msun\n1,2\n3,4\n", "line 2 was read as the column units",
                    .code = "units_line"),
        UPLOAD_CASE("x\n0.5\n9007199254740993\n", "integers above 2^53 were rounded",
                    .code = "integers_rounded"),
        UPLOAD_CASE("x\n+9007199254740993\n1e3\n", "integers above 2^53 were rounded",
                    .code = "integers_rounded"),
        UPLOAD_CASE("[{\"x\": 0.5}, {\"x\": 9007199254740993}]", "integers above 2^53 were rounded",
                    .code = "integers_rounded"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        error_info_t error = {};
        const char *content = CASES[i].content;
        table_t *table =
            read_table_from_bytes(content, strlen(content), &CASES[i].options, nullptr, &error);
        assert_succeeds(table, error);
        bool is_found = false;
        for (size_t j = 0; j < table->warnings.count; j++) {
            warning_t warning = table->warnings.items[j];
            is_found |= strcmp(warning.code, CASES[i].code) == 0 &&
                        strstr(warning.message, CASES[i].expected);
        }
        if (!is_found)
            fail_test("no warning %s contains \"%s\"", CASES[i].code, CASES[i].expected);
        table_destroy(table);
    }
}

static void test_stated_units_are_read(void **)
{
    static const struct {
        const char *content, *expected_unit; /* of the last column */
    } CASES[] = {{"# r v\n# kpc km/s\n1 2\n", "km/s"},
                 {"# r v\nkpc km/s\n1 2\n", "km/s"},
                 {"name,T\n,K\na,2\nb,3\n", "K"},
                 {"# 0 NAME\n# 1 RA deg\nJ1 2\n", "deg"},
                 {"id,M200 (1e10 Msun/h)\n1,2\n", "1e10 Msun/h"},
                 {"id,logM[Msun]\n1,2\n", "log(Msun)"},
                 {"id,lgM[Msun/h]\n1,2\n", "log(Msun/h)"},
                 {"id,ln_r [kpc]\n1,2\n", "ln(kpc)"},
                 {"id,longitude [deg]\n1,2\n", "deg"},
                 {"# VizieR\nra\tMs\ndeg\t[Msun]\n---\t---\n1\t10.5\n", "log(Msun)"},
                 {"ra\tMs\n[deg]\t[Msun]\n1\t1e10\n", "Msun"},
                 {"id,e_[Fe/H]\n1,2\n", ""},
                 {"id,P(k)\n1,2\n", ""},
                 {"id,A[y]\n1,2\n", ""},
                 {"id,pos[0]\n1,2\n", ""},
                 {"#ID(1) hostHalo(2) Mvir(3)\n1 2 3\n", "Msun/h"}};
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        error_info_t error = {};
        const char *content = CASES[i].content;
        table_t *table = read_table_from_bytes(content, strlen(content), nullptr, nullptr, &error);
        assert_succeeds(table, error);
        const char *unit = table->columns[table->column_count - 1].unit;
        if (strcmp(unit, CASES[i].expected_unit) != 0)
            fail_test("%s\ngave the unit \"%s\"", content, unit);
        table_destroy(table);
    }
}

static void test_row_over_16_mb_is_rejected(void **)
{
    static const char *const PREFIXES[] = {"", "n,x\n1,", "n,x\n1,a\n2,\"\n"};
    for (size_t i = 0; i < ARRAY_SIZE(PREFIXES); i++) {
        error_info_t error = {};
        buffer_t text = {};
        buffer_append_text(&text, PREFIXES[i]);
        memset(buffer_reserve(&text, 17000000), 'a', 17000000);
        buffer_commit(&text, 17000000);
        buffer_append_text(&text, strchr(PREFIXES[i], '"') ? "\"\n" : "\n");
        assert_fails_with(read_table_from_bytes(text.data, text.size, nullptr, nullptr, &error),
                          error, "limit of 16 MB");
        assert_int_equal(error.code, ERROR_TOO_LARGE);
        buffer_release(&text);
    }
}

/* Returns a header, 3 MB of repeats of `row`, and `last_row`. */
static buffer_t create_long_file(const char *row, const char *last_row)
{
    buffer_t text = {};
    buffer_append_text(&text, "n,x\n");
    while (text.size < 3 << 20)
        buffer_append_text(&text, row);
    buffer_append_text(&text, last_row);
    return text;
}

static void test_prefix_inference_fails_unless_full_scan_agrees(void **)
{
    static const struct {
        const char *last_row;
        bool is_valid;
    } CASES[] = {{"7,8\n", true},
                 {"NaN,1e300\n", true},
                 {"1.5,1\n", false},
                 {"1,word\n", false},
                 {"007,1\n", false},
                 {"1,007\n", true},
                 {",\n", false},
                 {"99999999999999999999,1\n", false},
                 {"9007199254740993,9007199254740992\n", true},
                 {"1,9007199254740993\n", false}};
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        error_info_t error = {};
        bool inference_failed = false;
        table_read_options_t options = {.drop_empty_rows = true,
                                        .inference_failed = &inference_failed};
        buffer_t text = create_long_file("1234567890123,0.50000000000000000\n", CASES[i].last_row);
        table_t *table = read_table_from_bytes(text.data, text.size, &options, nullptr, &error);
        assert_int_equal(table != nullptr, CASES[i].is_valid);
        assert_int_equal(inference_failed, !CASES[i].is_valid);
        table_destroy(table);
        buffer_release(&text);
    }
}

static void test_quoted_newlines_span_blocks(void **)
{
    static const char ROW[] = "1,\"a\n2,b\n#c\n\n\"\"\n3,the rest of one long cell\"\n";
    error_info_t error = {};
    execution_context_t execution = {.pool = thread_pool_create(3, 0, &error)};
    buffer_t text = create_long_file(ROW, "2,\"");
    size_t row_count = text.size / strlen(ROW) + 1;
    while (text.size < 5 << 20) /* one cell that spans several blocks */
        buffer_append_text(&text, "a line of the last cell\n");
    assert_fails_with(read_table_from_bytes(text.data, text.size, nullptr, &execution, &error),
                      error, "not closed");
    buffer_append_text(&text, "\"\n");
    table_t *table = read_table_from_bytes(text.data, text.size, nullptr, &execution, &error);
    assert_succeeds(table, error);
    assert_int_equal(table->row_count, row_count);
    buffer_t rewritten =
        write_table_to_bytes(batch_reader_from_table(table, &error), "csv", &execution);
    assert_true(strcmp(buffer_get_text(&rewritten), text.data) == 0);
    buffer_release(&rewritten);
    buffer_release(&text);
    thread_pool_destroy(execution.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dialect_variants_give_canonical_table),
        cmocka_unit_test(test_comments_name_all_columns_or_none),
        cmocka_unit_test(test_cell_values_are_preserved),
        cmocka_unit_test(test_invalid_and_ambiguous_files_are_rejected),
        cmocka_unit_test(test_options_resolve_ambiguous_files),
        cmocka_unit_test(test_reader_choices_raise_warnings),
        cmocka_unit_test(test_stated_units_are_read),
        cmocka_unit_test(test_row_over_16_mb_is_rejected),
        cmocka_unit_test(test_prefix_inference_fails_unless_full_scan_agrees),
        cmocka_unit_test(test_quoted_newlines_span_blocks),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
