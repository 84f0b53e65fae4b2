#include "client/commands/catalogues.h"

#include "client/actions/download.h"
#include "client/actions/request.h"
#include "client/output/render.h"
#include "client/output/views.h"

static const cli_option_t CATALOGUE_ARGUMENT[] = {
    {nullptr, "CATALOGUE", TEXT, "/name", "the catalogue"},
    {},
};

static const cli_option_t FILTER_ARGUMENTS[] = {
    {nullptr, "[CONDITION...]", CONDITIONS, "?", "the row filter"},
    {},
};

static const cli_option_t CONVERSION_OPTIONS[] = {
    {"unit", "COLUMN=UNIT,...", TEXTS, "?units", "convert these columns, as in M200=Msun"},
    UNIT_CONTEXT_OPTIONS("?"),
    {},
};

const command_t CATALOGUE_COMMANDS[] = {
    {"upload", "Store a file as a catalogue", run_request, "PUT", "/v1/catalogues/{name}",
     .options = {OPTIONS({nullptr, "NAME", TEXT, "/name", "the new catalogue's name"},
                         {"replace", nullptr, FLAG, "?replace", "overwrite an existing catalogue"}),
                 TABLE_IN_OPTIONS},
     .view = print_catalogue,
     .details =
         "The format is detected from the content: delimited text, FITS, HDF5, VOTable, npy or "
         "JSON rows, gzipped or not.",
     .examples = "cosmoctl upload haloes haloes.csv\n"
                 "cosmoctl upload subhaloes groups.hdf5 --group Subhalo\n"},
    {"append", "Add a file's rows to a catalogue", run_request, "POST",
     "/v1/catalogues/{name}/rows",
     .options = {CATALOGUE_ARGUMENT, TABLE_IN_OPTIONS,
                 OPTIONS({"idempotency-key", "KEY", TEXT, "@idempotency_key",
                          "a later append with the same key adds nothing"})},
     .view = print_catalogue, .examples = "cosmoctl append haloes more-haloes.csv\n"},
    {"uploads", "List your resumable uploads that have not been used", run_list, "GET",
     "/v1/uploads", .columns = NAMES("name", "size", "received", "complete"),
     .examples = "cosmoctl uploads\n"},
    {"catalogues", "List the catalogues that you can read", run_list, "GET", "/v1/catalogues",
     .columns = NAMES("name", "owner", "rows", "column_count", "bytes", "created", "damaged"),
     .examples = "cosmoctl catalogues\n"},
    {"rows", "Read rows of a catalogue", run_table, "GET", "/v1/catalogues/{name}/rows?paged=false",
     .options = {CATALOGUE_ARGUMENT,
                 OPTIONS({nullptr, "[COLUMN...]", TEXTS, "?columns", "the columns; all by default"},
                         {"limit", "N", NUMBER, "?limit", "at most this many rows"},
                         {"at-version", "VERSION", TEXT, "?at_version",
                          "the rows that this version had"},
                         {"offset", "N", NUMBER, "?offset", "the number of matching rows to skip"}),
                 FILTER_ARGUMENTS, CONVERSION_OPTIONS, TABLE_OUT_OPTIONS},
     .examples = "cosmoctl rows haloes M200 StellarMass 'M200>1e12'\n"
                 "cosmoctl rows haloes -o haloes.fits\n"},
    {"histogram", "Count rows in bins, and compute statistics per bin", run_table, "GET",
     "/v1/catalogues/{name}/histogram",
     .options = {CATALOGUE_ARGUMENT,
                 OPTIONS(
                     {nullptr, "COLUMN...", TEXTS, "?columns", "one or two columns to bin"},
                     {"bins", "N[,N]", NUMBERS, "?bins", "the number of bins"},
                     {"log", "COLUMN,...", TEXTS, "?log", "the columns to transform to log10"},
                     {"range", "LOW,HIGH", TEXT, "?range",
                      "for each column in turn; by default that of the data"},
                     {"of", "COLUMN", TEXT, "?of", "compute statistics of this column in each bin"},
                     {"stats", "STAT,...", TEXTS, "?stats", "such as mean, sd, median and q0.16"}),
                 FILTER_ARGUMENTS, CONVERSION_OPTIONS, TABLE_OUT_OPTIONS},
     .examples =
         "cosmoctl histogram haloes M200 --log M200 --bins 12 --of StellarMass --stats median\n"},
    {},
};
