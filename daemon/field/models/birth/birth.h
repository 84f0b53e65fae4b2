/* BIRTH: the primordial density field, given tracers displaced by gravity (Kitaura et al. 2021).
 *
 * Preparing the posterior runs the fixed-point iteration of reconstruction.h, which yields the
 * tracers' Lagrangian positions and a Gaussian posterior for the field. Each chain iteration draws
 * a field from that posterior, then the evolved density, the velocity and the tracers' positions
 * given the field. chain_input_t.options must point to a birth_options_t. */
#pragma once

#include "field/chain/model.h"
#include "field/models/birth/options.h"

/* Each position output has x, y and z for every catalogue row, with the samples concatenated and
 * NaN for excluded rows. */
typedef enum {
    BIRTH_INITIAL,
    BIRTH_WHITE_NOISE,
    BIRTH_FINAL,
    BIRTH_VELOCITY_X,
    BIRTH_VELOCITY_Y,
    BIRTH_VELOCITY_Z,
    BIRTH_LAGRANGIAN_POSITION,
    BIRTH_REAL_POSITION,
    BIRTH_OUTPUT_COUNT,
} birth_output_t;

extern const chain_model_t BIRTH_MODEL;
