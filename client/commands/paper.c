#include "client/commands/paper.h"

#include "client/actions/job_wait.h"
#include "client/actions/request.h"
#include "client/output/render.h"
#include "client/output/terminal.h"

static void print_trial(const json_t *trial, const char *title, const char *const *columns)
{
    terminal_print(stdout, "\n  %s: learnt from %lld rows in %.3g s\n", title,
                   (long long)get_integer_member(trial, "training_rows"),
                   json_number_value(json_object_get(trial, "seconds")));
    print_table(json_object_get(trial, "features"), columns, 2);
}

static void print_paper_table(const json_t *table)
{
    terminal_print(stdout, "Table %lld. Data set %lld: %s, %s\n",
                   (long long)get_integer_member(table, "table"),
                   (long long)get_integer_member(table, "data_set"),
                   get_string_member(table, "simulation"), get_string_member(table, "training"));
    print_trial(json_object_get(table, "one_bit"), "One bit, as in the paper",
                NAMES("feature", "mse", "r2", "accuracy", "pearson_r", "rows"));
    print_trial(json_object_get(table, "continuous"), "Continuous",
                NAMES("feature", "scale", "mse", "r2", "pearson_r", "rows"));
    putchar('\n');
}

static void print_report(const invocation_t *, const json_t *job)
{
    const json_t *report = json_object_get(job, "result");
    if (json_is_true(json_object_get(report, "synthetic")))
        puts("SYNTHETIC DATA: these figures say nothing about EAGLE or the real universe.\n");
    size_t i;
    const json_t *table;
    /* The controls have no table number, and appear only in the comparison. */
    json_array_foreach (json_object_get(report, "tables"), i, table)
        if (json_is_integer(json_object_get(table, "table")))
            print_paper_table(table);
    puts("Does history help? Cross-validated R2, and the gain with its 95% interval.");
    json_array_foreach (json_object_get(report, "history"), i, table) {
        terminal_print(stdout, "\n  %s\n", get_string_member(table, "simulation"));
        print_table(json_object_get(table, "features"), nullptr, 2);
    }
}

/* Like run_job, but --json prints only the report. Some options can be validated only by a later
 * step of the job, so a job that fails on invalid input gives the exit status of an invalid
 * request. */
static bool run_paper(invocation_t *invocation, error_info_t *error)
{
    if (invocation_get_flag(invocation, "curl") || invocation_get_flag(invocation, "detach"))
        return run_job(invocation, error);
    json_t *job = send_request(invocation, error);
    job = job ? wait_for_job(&invocation->connection, job, error) : nullptr;
    bool ok = job && check_job_succeeded(job, error);
    if (ok && invocation_get_flag(invocation, "json"))
        print_json(json_object_get(job, "result"));
    else if (ok)
        print_report(invocation, job);
    else if (job && error_parse_code(get_string_member(job, "error_code")) == ERROR_INVALID_INPUT)
        error->code = ERROR_INVALID_INPUT;
    json_decref(job);
    return ok;
}

static const cli_option_t SOURCE_OPTIONS[] = {
    {nullptr, "NAME", TEXT, "name", "the prefix of the catalogues and models that are stored"},
    {"haloes", "N", NUMBER, "haloes", "the number of haloes in the synthetic universe"},
    {"user", "NAME", TEXT, "user", "import trees from the EAGLE database with this account"},
    {"password-file", "FILE", FILE_TEXT, "password", "the file that holds the account's password"},
    {"box", "BOX", TEXT, "box", "the EAGLE box; L0100N1504 by default"},
    {"from", "URL", TEXT, "url", "the URL of the EAGLE database, if not the default"},
    {"trees", "CATALOGUE", TEXT, "trees", "hydrodynamic merger trees, for Tables 2 and 3"},
    {"dark-trees", "CATALOGUE", TEXT, "dark_trees", "dark-matter-only trees, for Tables 4 and 5"},
    {},
};

static const cli_option_t STUDY_OPTIONS[] = {
    {"select", "SQL", TEXT, "select", "a condition on the galaxies, such as 'SubGroupNumber = 0'"},
    {"halo-columns", "COLUMN,...", TEXTS, "halo_columns",
     "GroupMass,M200,R200,NumOfSubhalos by default"},
    {"galaxy-columns", "COLUMN,...", TEXTS, "galaxy_columns",
     "BlackHoleMass,StellarMass,VelDisp,Vmax by default"},
    {"last", "N", NUMBER, "last", "the snapshot to predict; 28 by default"},
    {"history", "N,...", NUMBERS, "history", "the snapshots of the history; 27 to 23 by default"},
    {"early", "N,...", NUMBERS, "early", "the snapshots of data sets 2 and 4; 12 to 16 by default"},
    {"id-column", "COLUMN", TEXT, "links.id", "the galaxy id; GalaxyID by default"},
    {"snapshot-column", "COLUMN", TEXT, "links.snapshot",
     "the snapshot number; SnapNum by default"},
    {"top-leaf-column", "COLUMN", TEXT, "links.top_leaf", "the last id on the main branch"},
    {"progenitor-column", "COLUMN", TEXT, "links.progenitor", "the main progenitor's id"},
    {"descendant-column", "COLUMN", TEXT, "links.descendant", "the descendant's id"},
    {"mass-column", "COLUMN", TEXT, "links.mass", "the mass that selects the main progenitor"},
    {"redshift-column", "COLUMN", TEXT, "links.redshift", "the snapshot's redshift"},
    {"splits", "N", NUMBER, "splits",
     "the folds that measure the gain from history; 10 by default"},
    {"seed", "N", NUMBER, "seed", "the seed of the universe, the test split and the training"},
    {},
};

const command_t PAPER_COMMANDS[] = {
    {"paper", "Repeat the galaxy-halo study of Parag and Belle (2022)", run_paper, "POST",
     "/v1/jobs", .job_kind = "paper",
     .options = {SOURCE_OPTIONS, STUDY_OPTIONS, JOB_OPTIONS, BODY_OPTIONS}, .view = print_report,
     .details = "Builds the paper's four data sets, trains on each in its one-bit protocol and on "
                "the continuous values, and prints its Tables 2 to 5 and the gain from history. "
                "Without an account or trees it uses a synthetic universe.",
     .examples = "cosmoctl paper demo\n"
                 "cosmoctl paper eagle --user me --password-file eagle.password\n"
                 "cosmoctl paper mine --trees my_trees --select 'SubGroupNumber = 0'\n"},
    {},
};
