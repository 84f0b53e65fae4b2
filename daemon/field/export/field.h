/* The input of the field writers. Each creates or replaces the file `path`, and stores the array so
 * that C and NumPy index it as [x][y][z]. */
#pragma once

#include "field/mesh/mesh.h"
#include "field/slab.h"

/* A key and a value for the header of a file. */
typedef struct {
    const char *key;  /* ASCII, such as "cosmology.omega_m" */
    const char *text; /* nullptr if the value is `number` */
    double number;
} export_attribute_t;

typedef struct {
    const char *name;
    const char *unit;
    mesh_t mesh;
    bool has_observer;
    double observer[3]; /* in box coordinates */
    slab_reader_t values;
    const export_attribute_t *attributes;
    size_t attribute_count;
} export_field_t;
