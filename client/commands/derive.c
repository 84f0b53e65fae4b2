#include "client/commands/derive.h"

#include "client/actions/job_wait.h"
#include "client/commands/position_options.h"

static const cli_option_t OUTPUT_ARGUMENT[] = {
    {nullptr, "NAME", TEXT, "catalogue", "the new catalogue's name"},
    {},
};

static const cli_option_t HISTORY_OPTIONS[] = {
    {nullptr, "CATALOGUE", TEXT, "trees", "the merger trees"},
    {nullptr, "COLUMN...", TEXTS, "columns", "the progenitors' columns to add"},
    {nullptr, "[CONDITION...]", CONDITIONS, "where", "the filter on galaxies"},
    {"snapshots", "N,...", NUMBERS, "snapshots", "the progenitors' snapshots"},
    {"redshifts", "Z,...", NUMBERS, "redshifts",
     "the progenitors' redshifts, instead of --snapshots"},
    {"galaxies", "CATALOGUE", TEXT, "galaxies",
     "the galaxies to trace; by default the trees' latest rows"},
    {"at", "TIME", NUMBER, "at", "trace the trees' rows at this snapshot or redshift"},
    {"id-column", "COLUMN", TEXT, "links.id",
     "the id; this and the following columns are detected by name by default"},
    {"top-leaf-column", "COLUMN", TEXT, "links.top_leaf", "the last id on the main branch"},
    {"progenitor-column", "COLUMN", TEXT, "links.progenitor", "the main progenitor's id"},
    {"descendant-column", "COLUMN", TEXT, "links.descendant", "the descendant's id"},
    {"mass-column", "COLUMN", TEXT, "links.mass", "selects the main progenitor"},
    {"snapshot-column", "COLUMN", TEXT, "links.snapshot", "the snapshot's number"},
    {"redshift-column", "COLUMN", TEXT, "links.redshift", "the snapshot's redshift"},
    {},
};

static const cli_option_t IMPORT_OPTIONS[] = {
    {nullptr, "[QUERY]", TEXT, "query", "SQL or ADQL, for an archive that takes it"},
    {"archive", "url|eagle|millennium|virgo|cosmosim|tng|tap", TEXT, "archive", "url by default"},
    {"from", "URL", TEXT, "url", "the file, or the service if it is not the default"},
    {"read", "OPTION=VALUE", PAIRS, "read", "url: an option of upload, such as group=Subhalo"},
    {"simulation", "NAME", TEXT, "simulation", "tng: such as TNG100-1"},
    {"snapshot", "N", NUMBER, "snapshot", "tng: the snapshot"},
    {"table", "Subhalo|Group", TEXT, "table", "tng: the table"},
    {"fields", "FIELD,...", TEXTS, "fields", "tng: the fields"},
    {"accept-unframed", nullptr, FLAG, "accept_unframed",
     "accept a response whose truncation cannot be detected"},
    {"user", "NAME", TEXT, "user", "your account at the archive"},
    {"password-file", "FILE", FILE_TEXT, "password",
     "the file with its password; - is standard input"},
    {"api-key-file", "FILE", FILE_TEXT, "api_key", "the file with an IllustrisTNG key"},
    {"bearer-file", "FILE", FILE_TEXT, "token", "the file with a bearer token for the archive"},
    {"token-scheme", "Bearer|Token", TEXT, "token_scheme", "Token for CosmoSim; otherwise Bearer"},
    {},
};

static const cli_option_t CLUSTERING_OPTIONS[] = {
    {nullptr, "NAME", TEXT, "output", "the new catalogue's name"},
    {nullptr, "CATALOGUE", TEXT, "catalogue", "the points"},
    {nullptr, "[CONDITION...]", CONDITIONS, "filter", "the row filter"},
    {"statistic", "xi|xi_s_mu|xi_multipoles|wp|power", TEXT, "statistic", "xi by default"},
    {"edges", "X,...", NUMBERS, "edges", "of the bins, in Mpc/h, or in h/Mpc for power"},
    POSITION_OPTIONS(""),
    {"size", "LENGTH", NUMBER, "size", "the side of a periodic box, in Mpc/h"},
    {"randoms", "CATALOGUE", TEXT, "randoms", "random points with the selection of a survey"},
    {"weight", "COLUMN", TEXT, "weight", "the points' weights, and the randoms' if they have it"},
    {"mu-bins", "N", NUMBER, "mu_bins", "the number of bins in the cosine to the line of sight"},
    {"pi-max", "LENGTH", NUMBER, "pi_max", "wp: the limit along the line of sight"},
    {"jackknife", "N", NUMBER, "jackknife", "the number of regions, a cube; 64 by default"},
    {"mesh", "N", NUMBER, "mesh", "power: cells along a side; chosen from the edges by default"},
    {"omega-m", "X", NUMBER, "cosmology.omega_m", "the density of matter, for distances"},
    {"h", "X", NUMBER, "cosmology.h", "H0 over 100 km/s/Mpc, for positions in Mpc"},
    {"cross", "CATALOGUE", TEXT, "cross.catalogue", "the second sample of a cross-correlation"},
    {"cross-filter", "CONDITION", CONDITIONS, "cross.filter", "the second sample's row filter"},
    {"cross-weight", "COLUMN", TEXT, "cross.weight", "the second sample's weights"},
    {"cross-randoms", "CATALOGUE", TEXT, "cross.randoms", "the second sample's randoms"},
    {},
};

const command_t DERIVE_COMMANDS[] = {
    {"simulate", "Generate a synthetic universe", run_job, "POST", "/v1/jobs", "simulate",
     .options =
         {OUTPUT_ARGUMENT,
          OPTIONS(
              {"haloes", "N", NUMBER, "haloes", "the number of haloes"},
              {"size", "LENGTH", NUMBER, "box.size", "the box's side in Mpc/h"},
              {"mesh", "N", NUMBER, "box.mesh", "cells along a side of the true field"},
              {"bias", "B", NUMBER, "bias", "the haloes' large-scale bias"},
              {"redshift", "Z", NUMBER, "redshift", "the redshift of their positions"},
              {"min-mass", "MASS", NUMBER, "min_mass", "the minimum halo mass, in solar masses"},
              {"snapshots", "N,...", NUMBERS, "snapshots", "the snapshots in the merger trees"},
              {"trees", nullptr, FLAG, "trees", "store merger trees as NAME_trees, as by default"},
              {"field", nullptr, FLAG, "field",
               "store the true field as NAME_field, as by default"},
              {"seed", "N", NUMBER, "seed", "the same seed gives the same result"}),
          JOB_OPTIONS, BODY_OPTIONS},
     .examples = "cosmoctl simulate haloes --seed 1\n"},
    {"sql", "Store the result of a SELECT over catalogues", run_job, "POST", "/v1/jobs", "sql",
     .options = {OUTPUT_ARGUMENT,
                 OPTIONS({nullptr, "QUERY", TEXT, "query",
                          "in SQLite's dialect; catalogues are tables"},
                         {"seed", "N", NUMBER, "seed", "for random() and uniform(key)"}),
                 JOB_OPTIONS, BODY_OPTIONS},
     .examples = "cosmoctl sql fit 'SELECT * FROM haloes WHERE uniform(GalaxyID) < 0.8'\n"},
    {"history", "Add the main progenitors' columns to galaxies", run_job, "POST", "/v1/jobs",
     "history", .options = {OUTPUT_ARGUMENT, HISTORY_OPTIONS, JOB_OPTIONS, BODY_OPTIONS},
     .examples = "cosmoctl history past haloes_trees M200 'M200>1e11' --snapshots 27,26,25\n"},
    {"clustering", "Measure a correlation function or a power spectrum", run_job, "POST",
     "/v1/jobs", "clustering", .options = {CLUSTERING_OPTIONS, JOB_OPTIONS, BODY_OPTIONS},
     .examples = "cosmoctl clustering xi haloes --position x,y,z --size 400 --edges 1,2,5,10,20\n"
                 "cosmoctl clustering wp galaxies --sky ra,dec,z --randoms randoms --statistic wp "
                 "--pi-max 40 --edges 0.5,1,2,5,10\n"},
    {"import", "Import a table, on the server, from an archive or a URL", run_job, "POST",
     "/v1/jobs", "import", .options = {OUTPUT_ARGUMENT, IMPORT_OPTIONS, JOB_OPTIONS, BODY_OPTIONS},
     .details = "Secrets are read from files, because other users can see a command line.",
     .examples = "cosmoctl import groups 'SELECT GroupID, GroupMass FROM RefL0100N1504_FOF' "
                 "--archive eagle --user me --password-file eagle.password\n"
                 "cosmoctl import tng --archive tng --simulation TNG100-1 --snapshot 99 --fields "
                 "SubhaloMass --api-key-file tng.key\n"},
    {},
};
