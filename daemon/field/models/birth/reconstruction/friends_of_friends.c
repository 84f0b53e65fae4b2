#include "field/models/birth/reconstruction/friends_of_friends.h"

#include "common/macros.h"

/* A point this close to a listed one, in linking lengths, is represented by it and is not listed.
 * That bounds the lists' lengths, however many points coincide. */
constexpr double MERGING_DISTANCE = 0.125;

void fof_init_finder(friends_of_friends_t *finder, size_t point_count, mesh_workspace_t *workspace)
{
    size_t bucket_count = 1;
    while (bucket_count / 4 < point_count)
        bucket_count *= 2;
    *finder = (friends_of_friends_t){
        .point_count = point_count,
        .roots = mesh_allocate_array(workspace, point_count, sizeof(uint32_t)),
        .bucket_count = bucket_count,
        .list_heads = mesh_allocate_array(workspace, bucket_count, sizeof(uint32_t)),
        .list_links = mesh_allocate_array(workspace, point_count, sizeof(uint32_t))};
}

static uint32_t find_root(uint32_t *parents, uint32_t index)
{
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

/* Returns the bucket of the cell at `coordinates`, which are in cells. Cells that are adjacent
 * along z share a cache line. */
static uint32_t *find_bucket(const friends_of_friends_t *finder, const double coordinates[3])
{
    static const uint64_t MULTIPLIERS[3] = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 1};
    uint64_t hash = 0;
    for (size_t axis = 0; axis < 3; axis++)
        hash += (uint64_t)(int64_t)floor(coordinates[axis]) * MULTIPLIERS[axis];
    return &finder->list_heads[hash & (finder->bucket_count - 1)];
}

/* Links `point` to its friends in the list at `entry`. Returns true if one of them represents it.
 */
static bool link_to_list(friends_of_friends_t *finder, double (*positions)[3],
                         const float *linking_lengths, uint32_t point, uint32_t entry)
{
    bool is_represented = false;
    for (; entry; entry = finder->list_links[entry - 1]) {
        uint32_t other = entry - 1;
        double squared_distance = 0, length = MIN(linking_lengths[point], linking_lengths[other]);
        for (size_t axis = 0; axis < 3; axis++)
            squared_distance += pow(positions[point][axis] - positions[other][axis], 2);
        if (squared_distance >= length * length)
            continue;
        uint32_t root = find_root(finder->roots, point),
                 other_root = find_root(finder->roots, other);
        finder->roots[MAX(root, other_root)] = MIN(root, other_root);
        is_represented |= squared_distance < pow(MERGING_DISTANCE * length, 2);
    }
    return is_represented;
}

void fof_link_points(friends_of_friends_t *finder, double (*positions)[3],
                     const float *linking_lengths)
{
    /* A point's friends lie in the eight cells around the nearest cell corner. */
    double cell_size = 0;
    for (size_t i = 0; i < finder->point_count; i++)
        cell_size = MAX(cell_size, 2 * (double)linking_lengths[i]);
    for (uint32_t i = 0; i < finder->point_count; i++) {
        double x = positions[i][0] / cell_size, y = positions[i][1] / cell_size,
               z = positions[i][2] / cell_size;
        finder->roots[i] = i;
        bool is_represented = false;
        for (int corner = 0; corner < 8; corner++) {
            double cell[3] = {x + (corner >> 2) - 0.5, y + (corner >> 1 & 1) - 0.5,
                              z + (corner & 1) - 0.5};
            is_represented |=
                link_to_list(finder, positions, linking_lengths, i, *find_bucket(finder, cell));
        }
        if (is_represented)
            continue;
        uint32_t *head = find_bucket(finder, (double[]){x, y, z});
        finder->list_links[i] = *head;
        *head = i + 1;
    }
    for (uint32_t i = 0; i < finder->point_count; i++)
        finder->roots[i] = find_root(finder->roots, i);
}
