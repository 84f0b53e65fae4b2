#include "spn/inference/pattern_blocks.h"

#include <stdlib.h>
#include <string.h>

/* With at most this many rare patterns, factorizing each is cheaper than computing precision
 * matrices. */
static constexpr size_t MAX_UNPOOLED_PATTERNS = 4;
static constexpr size_t MISSING_COUNT_BUCKETS = 64;
static constexpr size_t MAX_PRELOADED_CELLS = 2 << 20;

static spn_observation_kind_t get_observation_kind(const spn_encoded_column_t *column, size_t row)
{
    return column->low
               ? spn_classify_observation(column->low[row], column->high ? column->high[row] : NAN)
               : SPN_OBSERVED_NONE;
}

/* Refines the partition of the rows into patterns by `column`, as one pass of a radix sort.
 * `patterns` has each row's pattern index, which is below `pattern_count`. Returns the new number
 * of patterns. */
static size_t refine_patterns(const spn_encoded_column_t *column, const uint32_t *rows,
                              size_t row_count, uint32_t *patterns, size_t pattern_count,
                              uint32_t *new_indices)
{
    size_t point_count = 0;
    while (point_count < row_count &&
           get_observation_kind(column, rows ? rows[point_count] : point_count) ==
               SPN_OBSERVED_POINT)
        point_count++;
    if (point_count == row_count)
        return pattern_count;
    memset(new_indices, 0, 3 * pattern_count * sizeof *new_indices);
    for (size_t i = 0; i < row_count; i++) {
        patterns[i] = 3 * patterns[i] + get_observation_kind(column, rows ? rows[i] : i);
        new_indices[patterns[i]] = 1;
    }
    size_t refined_count = 0;
    for (size_t i = 0; i < 3 * pattern_count; i++)
        new_indices[i] = new_indices[i] ? refined_count++ : 0;
    for (size_t i = 0; i < row_count; i++)
        patterns[i] = new_indices[patterns[i]];
    return refined_count;
}

static void count_pattern_rows(const uint32_t *patterns, size_t row_count, uint32_t *row_counts,
                               size_t pattern_count)
{
    memset(row_counts, 0, pattern_count * sizeof *row_counts);
    for (size_t i = 0; i < row_count; i++)
        row_counts[patterns[i]]++;
}

/* Assigns each row with a rare pattern the index `pattern_count` + its number of missing latents,
 * because the cost of a mixed-pattern block is set by its row with the most missing latents. */
static void pool_rare_patterns(const spn_pattern_blocks_t *blocks, const uint32_t *rows,
                               uint32_t *patterns, size_t pattern_count, uint32_t *row_counts)
{
    const spn_encoded_table_t *table = blocks->table;
    size_t rare_count = 0;
    count_pattern_rows(patterns, blocks->row_count, row_counts, pattern_count);
    for (size_t pattern = 0; pattern < pattern_count; pattern++)
        rare_count += row_counts[pattern] < SPN_LANES;
    for (size_t i = 0; rare_count > MAX_UNPOOLED_PATTERNS && i < blocks->row_count; i++) {
        if (row_counts[patterns[i]] >= SPN_LANES)
            continue;
        size_t missing_count = 0;
        for (size_t variable = 0; variable < table->variable_count; variable++)
            missing_count += get_observation_kind(&table->columns[variable], rows ? rows[i] : i) !=
                             SPN_OBSERVED_POINT;
        patterns[i] = pattern_count + missing_count % MISSING_COUNT_BUCKETS;
    }
}

static void add_blocks(spn_pattern_blocks_t *blocks, size_t start, size_t end)
{
    for (; start < end; start += SPN_LANES)
        blocks->block_starts[blocks->block_count++] = start;
    blocks->block_starts[blocks->block_count] = end;
}

/* Sorts the rows by pattern with a stable counting sort, and divides each pattern into blocks. */
static void sort_into_blocks(spn_pattern_blocks_t *blocks, const uint32_t *rows,
                             const uint32_t *patterns, size_t pattern_count, uint32_t *offsets)
{
    count_pattern_rows(patterns, blocks->row_count, offsets, pattern_count + MISSING_COUNT_BUCKETS);
    for (size_t pattern = 0, start = 0; pattern < pattern_count + MISSING_COUNT_BUCKETS;
         pattern++) {
        size_t end = start + offsets[pattern];
        if (pattern < pattern_count)
            add_blocks(blocks, start, end);
        offsets[pattern] = start;
        start = end;
    }
    blocks->first_mixed_block = blocks->block_count;
    add_blocks(blocks, offsets[pattern_count], blocks->row_count);
    for (size_t i = 0; i < blocks->row_count; i++)
        blocks->rows[offsets[patterns[i]]++] = rows ? rows[i] : i;
}

bool spn_pattern_blocks_create(spn_pattern_blocks_t *blocks, const spn_encoded_table_t *table,
                               const uint32_t *rows, size_t row_count, error_info_t *error)
{
    *blocks = (spn_pattern_blocks_t){.table = table, .row_count = row_count};
    blocks->rows = ARENA_NEW_ARRAY(&blocks->arena, uint32_t, 2 * row_count + 1);
    uint32_t *patterns = calloc(4 * row_count + 3 + MISSING_COUNT_BUCKETS, sizeof *patterns);
    if (!blocks->rows || !patterns) {
        free(patterns);
        return fail_no_memory(error);
    }
    blocks->block_starts = blocks->rows + row_count;
    uint32_t *scratch = patterns + row_count;
    size_t pattern_count = 1;
    for (size_t i = 0; i < table->variable_count; i++)
        if (table->columns[i].low)
            pattern_count = refine_patterns(&table->columns[i], rows, row_count, patterns,
                                            pattern_count, scratch);
    pool_rare_patterns(blocks, rows, patterns, pattern_count, scratch);
    sort_into_blocks(blocks, rows, patterns, pattern_count, scratch);
    free(patterns);
    return true;
}

void spn_pattern_blocks_release(spn_pattern_blocks_t *blocks)
{
    arena_release(&blocks->arena);
    *blocks = (spn_pattern_blocks_t){};
}

void spn_allocate_blocks(spn_block_t *blocks, size_t block_count, size_t variable_count,
                         arena_t *arena)
{
    size_t cell_count = variable_count * SPN_LANES;
    spn_observation_kind_t *pattern =
        ARENA_NEW_ARRAY(arena, spn_observation_kind_t, block_count * variable_count);
    double *lows = ARENA_NEW_ARRAY(arena, double, block_count *cell_count);
    double *highs = ARENA_NEW_ARRAY(arena, double, block_count *cell_count);
    double *states = ARENA_NEW_ARRAY(arena, double, block_count *cell_count);
    for (size_t i = 0; i < block_count && !arena->failed; i++)
        blocks[i] = (spn_block_t){pattern + i * variable_count, lows + i * cell_count,
                                  highs + i * cell_count, states + i * cell_count, nullptr};
}

static void load_lanes(const double *values, const uint32_t *rows, double *lanes)
{
    for (size_t lane = 0; lane < SPN_LANES; lane++)
        lanes[lane] = values ? values[rows[lane]] : NAN;
}

void spn_pattern_blocks_load(const spn_pattern_blocks_t *blocks, size_t block_index,
                             const spn_block_t *block)
{
    const spn_encoded_table_t *table = blocks->table;
    uint32_t rows[SPN_LANES];
    for (size_t lane = 0, start = blocks->block_starts[block_index]; lane < SPN_LANES; lane++)
        rows[lane] =
            blocks
                ->rows[start + lane < blocks->block_starts[block_index + 1] ? start + lane : start];
    for (size_t variable = 0; variable < table->variable_count; variable++) {
        const spn_encoded_column_t *column = &table->columns[variable];
        spn_observation_kind_t kind = block_index < blocks->first_mixed_block
                                          ? get_observation_kind(column, rows[0])
                                          : SPN_OBSERVED_MIXED;
        size_t offset = variable * SPN_LANES;
        block->pattern[variable] = kind;
        if (kind != SPN_OBSERVED_NONE)
            load_lanes(column->low, rows, block->low + offset);
        if (kind == SPN_OBSERVED_INTERVAL || kind == SPN_OBSERVED_MIXED)
            load_lanes(column->high, rows, block->high + offset);
        for (size_t lane = 0; spn_count_states(&table->variables[variable]) > 1 && lane < SPN_LANES;
             lane++)
            block->states[offset + lane] = column->states ? column->states[rows[lane]] : -1;
    }
}

bool spn_pattern_blocks_preload(spn_pattern_blocks_t *blocks, error_info_t *error)
{
    size_t variable_count = blocks->table->variable_count;
    if (blocks->block_count * SPN_LANES * variable_count > MAX_PRELOADED_CELLS)
        return true;
    blocks->preloaded = ARENA_NEW_ARRAY(&blocks->arena, spn_block_t, blocks->block_count);
    spn_allocate_blocks(blocks->preloaded, blocks->block_count, variable_count, &blocks->arena);
    for (size_t i = 0; i < blocks->block_count && !blocks->arena.failed; i++)
        spn_pattern_blocks_load(blocks, i, &blocks->preloaded[i]);
    return !blocks->arena.failed || fail_no_memory(error);
}
