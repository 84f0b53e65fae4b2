/* A table is made of items (cells, trees or haloes), and an item of one or more records. Threads
 * make a batch's records, which are then copied into columns. */
#include "derive/synthetic/tables.h"

#include "common/macros.h"
#include "derive/provenance.h"
#include "derive/synthetic/galaxy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RECORDS_PER_BATCH = 1 << 15,
    BLOCKS_PER_BATCH = 64,
};

typedef struct {
    synthetic_galaxy_t galaxy;
    halo_phase_space_t place;
} halo_record_t;

typedef struct {
    double initial, final;
} cell_record_t;

typedef struct {
    const char *name, *unit, *description;
    column_type_t type;
    size_t offset;   /* in the record */
    unsigned tables; /* a bit for each universe_table_t that has it */
} synthetic_column_t;

#define GALAXY(type, member, tables) type, offsetof(synthetic_galaxy_t, member), tables
#define PLACE(member) COLUMN_REAL, offsetof(halo_record_t, place.member), IN_HALOES
#define CELL(member) COLUMN_REAL, offsetof(cell_record_t, member), 1U << UNIVERSE_TABLE_FIELD
enum {
    IN_TREES = 1U << UNIVERSE_TABLE_TREES,
    IN_HALOES = 1U << UNIVERSE_TABLE_HALOES,
    IN_BOTH = IN_TREES | IN_HALOES,
};

static const synthetic_column_t COLUMNS[] = {
    {"GalaxyID", "", "", GALAXY(COLUMN_INTEGER, id, IN_BOTH)},
    {"DescendantID", "", "a root's is its own", GALAXY(COLUMN_INTEGER, descendant, IN_TREES)},
    {"TopLeafID", "", "end of the main branch", GALAXY(COLUMN_INTEGER, top_leaf, IN_TREES)},
    {"LastProgID", "", "end of the subtree", GALAXY(COLUMN_INTEGER, last_progenitor, IN_TREES)},
    {"SnapNum", "", "", GALAXY(COLUMN_INTEGER, snapshot, IN_TREES)},
    {"Redshift", "", "", GALAXY(COLUMN_REAL, redshift, IN_TREES)},
    {"x", "Mpc/h", "comoving position", PLACE(position[0])},
    {"y", "Mpc/h", "comoving position", PLACE(position[1])},
    {"z", "Mpc/h", "comoving position", PLACE(position[2])},
    {"z_rsd", "Mpc/h", "z in redshift space", PLACE(z_rsd)},
    {"vx", "km/s", "peculiar velocity", PLACE(velocity[0])},
    {"vy", "km/s", "peculiar velocity", PLACE(velocity[1])},
    {"vz", "km/s", "peculiar velocity", PLACE(velocity[2])},
    {"GroupMass", "Msun", "friends-of-friends mass", GALAXY(COLUMN_REAL, group_mass, IN_BOTH)},
    {"M200", "Msun", "mass within R200", GALAXY(COLUMN_REAL, m200, IN_BOTH)},
    {"R200", "kpc", "physical; 200 times critical density", GALAXY(COLUMN_REAL, r200, IN_BOTH)},
    {"NumOfSubhalos", "", "the central included", GALAXY(COLUMN_INTEGER, subhaloes, IN_BOTH)},
    {"BlackHoleMass", "Msun", "0 if unseeded", GALAXY(COLUMN_REAL, black_hole_mass, IN_BOTH)},
    {"StellarMass", "Msun", "0 if dark", GALAXY(COLUMN_REAL, stellar_mass, IN_BOTH)},
    {"VelDisp", "km/s", "of the stars; 0 if dark", GALAXY(COLUMN_REAL, dispersion, IN_BOTH)},
    {"Vmax", "km/s", "greatest circular velocity", GALAXY(COLUMN_REAL, vmax, IN_BOTH)},
    {"initial", "", "linear density contrast, scaled to z = 0", CELL(initial)},
    {"final", "", "evolved density contrast", CELL(final)},
};

static size_t generate_cell_record(const universe_t *universe, size_t cell, void *records)
{
    *(cell_record_t *)records =
        (cell_record_t){universe->initial_density[cell], universe->final_density[cell]};
    return 1;
}

static size_t generate_tree_records(const universe_t *universe, size_t halo, void *records)
{
    return universe_draw_merger_tree(&universe->options, halo, records);
}

static size_t generate_halo_record(const universe_t *universe, size_t halo, void *records)
{
    *(halo_record_t *)records = (halo_record_t){universe_draw_root_galaxy(&universe->options, halo),
                                                universe_draw_halo_phase_space(universe, halo)};
    return 1;
}

typedef struct {
    const char *stage;
    size_t (*generate)(const universe_t *universe, size_t item, void *records);
    size_t record_size;
    size_t max_records; /* of one item */
} table_descriptor_t;

static const table_descriptor_t TABLE_DESCRIPTORS[UNIVERSE_TABLE_COUNT] = {
    [UNIVERSE_TABLE_FIELD] = {"storing the field", generate_cell_record, sizeof(cell_record_t), 1},
    [UNIVERSE_TABLE_TREES] = {"growing trees", generate_tree_records, sizeof(synthetic_galaxy_t),
                              TREE_MAX_GALAXIES},
    [UNIVERSE_TABLE_HALOES] = {"placing haloes", generate_halo_record, sizeof(halo_record_t), 1},
};

typedef struct {
    batch_reader_t source;
    const universe_t *universe;
    const execution_context_t *execution;
    universe_table_t table;
    size_t item_count, next_item, items_per_block;
    size_t offsets[ARRAY_SIZE(COLUMNS)]; /* in a record, for each column of the batch */
    char *records;
    size_t record_counts[BLOCKS_PER_BATCH];
    table_t *batch;
} universe_reader_t;

static char *get_block_records(const universe_reader_t *self, size_t block)
{
    const size_t records_per_block = RECORDS_PER_BATCH / BLOCKS_PER_BATCH;
    return self->records + block * records_per_block * TABLE_DESCRIPTORS[self->table].record_size;
}

static void generate_block(void *context, size_t block, size_t slot)
{
    (void)slot;
    universe_reader_t *self = context;
    const table_descriptor_t *recipe = &TABLE_DESCRIPTORS[self->table];
    char *records = get_block_records(self, block);
    size_t first = self->next_item + block * self->items_per_block, count = 0;
    for (size_t item = first; item < MIN(first + self->items_per_block, self->item_count); item++)
        count += recipe->generate(self->universe, item, records + count * recipe->record_size);
    self->record_counts[block] = count;
}

/* Reals are rounded to single precision, as simulations store them. */
static bool append_block(universe_reader_t *self, size_t block, error_info_t *error)
{
    size_t first = self->batch->row_count, size = TABLE_DESCRIPTORS[self->table].record_size;
    if (!table_resize_rows(self->batch, first + self->record_counts[block], error))
        return false;
    for (size_t i = 0; i < self->batch->column_count; i++) {
        column_t *column = &self->batch->columns[i];
        const char *cell = get_block_records(self, block) + self->offsets[i];
        for (size_t row = first; row < self->batch->row_count; row++, cell += size) {
            if (column->type == COLUMN_REAL)
                column->reals[row] = (float)*(const double *)cell;
            else
                column->integers[row] = *(const int64_t *)cell;
        }
    }
    return true;
}

static bool read_universe_batch(batch_reader_t *source, const table_t **batch, error_info_t *error)
{
    universe_reader_t *self = (universe_reader_t *)source;
    *batch = nullptr;
    if (self->next_item >= self->item_count)
        return true;
    double done = self->table + (double)self->next_item / (double)self->item_count;
    bool ok = table_resize_rows(self->batch, 0, error) &&
              execution_report_progress(self->execution, TABLE_DESCRIPTORS[self->table].stage,
                                        done / UNIVERSE_TABLE_COUNT, error);
    if (ok)
        parallel_for(self->execution, BLOCKS_PER_BATCH, generate_block, self);
    for (size_t block = 0; ok && block < BLOCKS_PER_BATCH; block++)
        ok = append_block(self, block, error);
    self->next_item += BLOCKS_PER_BATCH * self->items_per_block;
    *batch = self->batch;
    return ok;
}

static void close_universe_reader(batch_reader_t *source)
{
    universe_reader_t *self = (universe_reader_t *)source;
    table_destroy(self->batch);
    free(self->records);
    free(self);
}

static bool build_schema(universe_reader_t *self, error_info_t *error)
{
    for (const synthetic_column_t *from = COLUMNS; from < COLUMNS + ARRAY_SIZE(COLUMNS); from++) {
        if (!(from->tables >> self->table & 1))
            continue;
        self->offsets[self->batch->column_count] = from->offset;
        column_t column = {.name = from->name,
                           .unit = from->unit,
                           .description = from->description,
                           .type = from->type};
        if (!table_add_column(self->batch, &column, error))
            return false;
    }
    const universe_options_t *options = &self->universe->options;
    char label[320];
    snprintf(label, sizeof label,
             "Synthetic data made by cosmod, from no observation or N-body run: seed %" PRIu64
             ", %zu haloes of bias %g at z = %g, in a box of %g Mpc/h with %zu cells a side.",
             options->seed, options->halo_count, options->bias, options->redshift,
             options->mesh.box_size[0], options->mesh.shape[0]);
    return table_set_metadata(self->batch, METADATA_SYNTHETIC, label, error);
}

batch_reader_t *universe_open_table(const universe_t *universe, universe_table_t table,
                                    const execution_context_t *execution, error_info_t *error)
{
    universe_reader_t *self =
        batch_reader_allocate(sizeof *self, read_universe_batch, close_universe_reader, error);
    if (!self)
        return nullptr;
    const table_descriptor_t *recipe = &TABLE_DESCRIPTORS[table];
    self->universe = universe;
    self->execution = execution;
    self->table = table;
    self->item_count = table == UNIVERSE_TABLE_FIELD ? mesh_get_cell_count(&universe->options.mesh)
                                                     : universe->options.halo_count;
    self->items_per_block = RECORDS_PER_BATCH / BLOCKS_PER_BATCH / recipe->max_records;
    self->records = malloc(RECORDS_PER_BATCH * recipe->record_size);
    self->source.schema = self->batch = table_create(error);
    bool ready =
        self->batch && (self->records || fail_no_memory(error)) && build_schema(self, error);
    return batch_reader_close_unless(ready, &self->source);
}
